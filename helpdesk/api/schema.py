from typing import Any

DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
ERRORS = {
    "400": ("Each bad field with its messages, or a `detail`.", {"type": "object"}),
    "401": ("No working token.", DETAIL),
    "403": ("Not for this role.", DETAIL),
    "404": ("Nothing has that id.", DETAIL),
    "413": ("The body is too large.", DETAIL),
    "415": ("The body is not JSON.", DETAIL),
    "503": ("The database is unavailable. Try again shortly.", DETAIL),
}


def add_error_responses(result: dict[str, Any], **_: object) -> dict[str, Any]:
    """Document the errors that calls have in common, so that no view need repeat them."""
    for path, operations in result["paths"].items():
        for operation in operations.values():
            applies = {
                "404": "{" in path,
                "413": "requestBody" in operation,
                "415": "requestBody" in operation,
            }
            for status, (description, schema) in ERRORS.items():
                if applies.get(status, True):
                    content = {"application/json": {"schema": schema}}
                    response = {"description": description, "content": content}
                    operation["responses"].setdefault(status, response)
    return result
