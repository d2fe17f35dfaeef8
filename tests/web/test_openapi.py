"""Generated requests get no 5xx, and answers of the shape that the OpenAPI document states."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.web.helper import AUTH

CHECKS = [not_a_server_error, response_schema_conformance]


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_breaks_the_server(client, mode):
    schema = schemathesis.openapi.from_dict(client.json("/openapi.json"))
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 15
    for operation in operations:
        if operation.path == "/v1/stream":  # it never ends
            continue
        if not mode.is_positive and not (operation.body or len(list(operation.query)) > 1):
            continue  # it has nothing to get wrong

        @settings(
            max_examples=30 if operation.body else 6,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def ask(case):
            if "site" in (case.query or {}) and len(case.query) > 1:
                del case.query["site"]  # or it would be an unknown one, and hide the rest
            case.call_and_validate(client.url, headers=AUTH, checks=CHECKS)

        ask()
