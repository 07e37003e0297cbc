"""The report: a bounded selection from the tables, as JSON inside one HTML file that draws it."""
