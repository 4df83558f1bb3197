"""What the built-in tools that search and page have in common."""

from plantgate.config.parameters import Parameter

OPTIONAL = Parameter(required=False)
CURSOR = OPTIONAL
SEARCH = Parameter(required=False, maxLength=200)

NEXT_PAGE = "Pass next_cursor as cursor."
