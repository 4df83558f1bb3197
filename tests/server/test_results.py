from base64 import b64decode

from plantgate.core.answer import Reply
from plantgate.core.errors import Code
from plantgate.server.results import tool_result


def test_a_chart_follows_the_text_as_an_image():
    result = tool_result(Reply("Temperature", b'{"series":[]}', png=b"\x89PNG"))
    text, image = result.content
    assert (text.text, result.structured_content, result.is_error) == ('{"series":[]}', {"series": []}, False)
    assert (image.mime_type, b64decode(image.data)) == ("image/png", b"\x89PNG")


def test_an_error_is_flagged_and_keeps_its_structure():
    result = tool_result(Reply("Error", b'{"error":"timeout"}', error=Code.TIMEOUT))
    assert (result.is_error, result.structured_content) == (True, {"error": "timeout"})
