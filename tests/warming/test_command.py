import asyncio
import json
import sys
import time
from asyncio.subprocess import PIPE

from aiohttp import web

from pagecast.records import to_json_lines
from tests.services.server import free_ports
from tests.warming.helper import UNSAFE, record, until


async def start(folder, *arguments):
    command = sys.executable, "-m", "pagecast", "warm", *arguments
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    return await asyncio.create_subprocess_exec(*command, cwd=folder, **pipes)


async def finish(process, data=b""):
    out, err = await process.communicate(data)
    return process.returncode, out.decode(), err.decode()


def current(pages):
    return to_json_lines([record(pages, time.time())])


async def test_it_warms_from_standard_input_and_passes_over_the_rest(origin, tmp_path):
    lines = b'{"type": "summary"}\n\n{"type": "wa\n' + to_json_lines([record(["/old"])])
    process = await start(tmp_path, "-", "--target", origin.url)
    code, out, err = await finish(process, lines + current(UNSAFE))
    assert (code, origin.paths) == (0, ["/news/1"])
    assert json.loads(out)["requests"]["unknown"] == 1
    assert "line 3" in err and "only current ones" in err


async def test_a_dry_run_prints_urls(origin, tmp_path):
    (tmp_path / "r.jsonl").write_bytes(current(UNSAFE))
    process = await start(tmp_path, "r.jsonl", "--target", origin.url, "--dry-run")
    assert (await finish(process))[:2] == (0, f"{origin.url}/news/1\n")
    assert origin.paths == []


async def test_it_needs_a_target(tmp_path):
    code, out, err = await finish(await start(tmp_path, "-"))
    assert (code, out, err.count("\n")) == (1, "", 1) and "--target" in err


async def test_it_follows_a_server_until_it_is_stopped(origin, tmp_path):
    async def stream(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b": ping\n\nevent: warm\ndata: " + current(["/a"]) + b"\n")
        return response

    origin.routes["/v1/stream"] = stream
    process = await start(tmp_path, "--from", origin.url, "--target", origin.url)
    try:
        await until(lambda: "/a" in origin.paths)
    finally:
        process.terminate()
    code, out, _ = await finish(process)
    assert (code, json.loads(out)["target"]) == (0, origin.url)


async def test_a_server_that_is_not_there_is_named(tmp_path):
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    code, _, err = await finish(await start(tmp_path, "--from", url, "--dry-run"))
    assert code == 1 and "no pagecast answers" in err and "Traceback" not in err
