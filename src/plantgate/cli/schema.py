import json

import click

from plantgate.config.settings import Config


@click.command("schema")
def command() -> None:
    """Print the config's JSON Schema.

    Save it beside the config, and start the config with this line for completion in editors:

    \b
        # yaml-language-server: $schema=plantgate.schema.json
    """
    click.echo(json.dumps(Config.model_json_schema() | {"title": "Plantgate config"}, indent=2))
