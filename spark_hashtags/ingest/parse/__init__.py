"""The second layer: from bytes to each record's fields, as the file spells them."""
