import re
from pathlib import Path

from monitor.config.load import load_settings
from monitor.config.settings import Settings

EXAMPLES = Path(__file__).parents[2] / "config"


def test_the_full_example_shows_the_defaults():
    full, minimal = (load_settings(EXAMPLES / f"{name}.yaml", {}) for name in ("full", "minimal"))
    expected = minimal.model_dump()
    expected["streams"][0]["label"]["field"] = None
    assert full.model_dump() == expected


def test_the_full_example_names_every_setting():
    schema = Settings.model_json_schema()
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model["properties"]}
    assert keys - set(re.findall(r"(\w+):", (EXAMPLES / "full.yaml").read_text())) == set()
