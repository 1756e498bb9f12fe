"""Looks through the whole database, so that a table added later is covered too."""

from django.db import connection


def columns_holding(text):
    """As `table.column`, whatever the column's type and the text's case."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT table_name, column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = current_schema()"
        )
        searches = [
            f"SELECT '{table}.{column}' FROM \"{table}\" WHERE {_as_text(column, kind)} ILIKE %(text)s"
            for table, column, kind in cursor.fetchall()
            if not kind.startswith(("timestamp", "boolean"))
        ]
        cursor.execute(" UNION ALL ".join(searches), {"text": f"%{text}%"})
        return {place for (place,) in cursor.fetchall()}


def _as_text(column, kind):
    return f"encode(\"{column}\", 'escape')" if kind == "bytea" else f'"{column}"::text'
