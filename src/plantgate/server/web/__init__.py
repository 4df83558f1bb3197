from starlette.routing import BaseRoute

from plantgate.runtime import Runtime
from plantgate.server.signin import SignIn


def routes(runtime: Runtime, sign_in: SignIn) -> list[BaseRoute]:
    return []
