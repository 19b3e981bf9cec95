from hypothesis import settings

pytest_plugins = [
    "tests.support.users",
    "tests.support.services",
    "tests.support.browser",
    "tests.support.desk",
    "tests.desk_fixtures",
]

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
