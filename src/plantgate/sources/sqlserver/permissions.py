"""Whether the login can change anything. A permission that is not known to be harmless counts as a write."""

from plantgate.sources.pooled import PooledSource

_HARMLESS = {
    "SELECT", "SELECT ALL USER SECURABLES", "CONNECT", "CONNECT SQL", "CONNECT ANY DATABASE",
    "REFERENCES", "SHOWPLAN", "UNMASK",
}  # fmt: skip

# These are effective permissions: they take in roles, groups, ownership and grants on single columns.
_HELD = {
    "the database": "SELECT permission_name FROM sys.fn_my_permissions(NULL, 'DATABASE')",
    "the server": "SELECT permission_name FROM sys.fn_my_permissions(NULL, 'SERVER')",
    "a schema": """
        SELECT DISTINCT p.permission_name FROM sys.schemas AS s
        CROSS APPLY sys.fn_my_permissions(QUOTENAME(s.name), 'SCHEMA') AS p
    """,
    # A T-SQL scalar function cannot write. Management Studio lets everyone run its own diagram procedures.
    "a table, view or procedure": """
        SELECT DISTINCT p.permission_name FROM sys.objects AS o
        CROSS APPLY sys.fn_my_permissions(QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.' + QUOTENAME(o.name), 'OBJECT') AS p
        WHERE o.is_ms_shipped = 0 AND o.parent_object_id = 0
          AND NOT (o.type = 'FN' AND p.permission_name = 'EXECUTE')
          AND NOT EXISTS (
            SELECT 1 FROM sys.extended_properties AS e
            WHERE e.class = 1 AND e.major_id = o.object_id AND e.name = N'microsoft_database_tools_support'
          )
    """,
    "another user or a role": """
        SELECT DISTINCT p.permission_name FROM sys.database_principals AS u
        CROSS APPLY sys.fn_my_permissions(QUOTENAME(u.name), CASE u.type WHEN 'R' THEN 'ROLE' ELSE 'USER' END) AS p
        WHERE u.principal_id <> DATABASE_PRINCIPAL_ID()
    """,
}


async def write_permission(source: PooledSource) -> str | None:
    """One such permission, and what it is held on."""
    for securable, sql in _HELD.items():
        for (name,) in await source.inspect(sql):
            # NULL means that the server could not tell.
            permission = name or "an unknown permission"
            if permission not in _HARMLESS and not permission.startswith("VIEW "):
                return f"{permission} on {securable}"
    return None


def grant_script(database: str, *, entra: bool) -> str:
    name = f"[{database.replace(']', ']]') or 'DATABASE'}]"
    if entra:
        return (
            f"-- In {name}:\nCREATE USER [<identity name>] FROM EXTERNAL PROVIDER;\nGRANT SELECT TO [<identity name>];"
        )
    return (
        "-- In [master]:\n"
        "CREATE LOGIN plantgate_reader WITH PASSWORD = '<password>';\n"
        f"-- In {name}:\n"
        "CREATE USER plantgate_reader FOR LOGIN plantgate_reader;\n"
        "GRANT SELECT TO plantgate_reader;"
    )
