"""A guard for every test: the embedded engine can lose the order of rows if a column is computed after a sort."""

from pyspark.sql.connect import plan
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.expressions import ColumnReference


def computes_after_sorting(rows):
    step, computes = rows._plan, False
    while isinstance(step, plan.Project | plan.WithColumns | plan.Drop | plan.Limit | plan.Filter):
        selected = step._columns if isinstance(step, plan.Project) else []
        computes |= isinstance(step, plan.WithColumns)
        computes |= any(not isinstance(column._expr, ColumnReference) for column in selected)
        step = step._child
    return computes and isinstance(step, plan.Sort) and step.is_global


def guard_order(patch):
    """The loss is a race, and needs over 8,192 rows. So the plan is checked, and not the rows."""
    fetch = DataFrame._to_table

    def checked(rows):
        assert not computes_after_sorting(rows), "Sort after computing the columns."
        return fetch(rows)

    patch.setattr(DataFrame, "_to_table", checked)
