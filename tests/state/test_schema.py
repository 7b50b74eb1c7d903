from monitor.state import schema


def test_the_schema_lists_what_the_classes_declare():
    """After a change to what is stored, extend the migration and run the schema module."""
    assert schema.declared().splitlines() == schema.FILE.read_text().splitlines()
