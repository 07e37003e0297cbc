"""Users' text stays text in the CSV files that are written."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def inert(text: str | None) -> str | None:
    """A cell that a spreadsheet will not run as a formula."""
    risky = text and (text[0] in "\t\r" or text.lstrip().startswith(_FORMULA_STARTS))
    return f"'{text}" if risky else text
