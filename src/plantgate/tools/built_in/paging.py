"""What the built-in tools that search and page have in common."""

from plantgate.config.parameters import Parameter

LONGEST_SEARCH = 200

OPTIONAL = Parameter(required=False)
CURSOR = OPTIONAL
SEARCH = Parameter(required=False, maxLength=LONGEST_SEARCH)

NEXT_PAGE = "Pass next_cursor as cursor."
