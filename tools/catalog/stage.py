"""An ARM on loopback that answers each GET with a body built from that operation's model."""

import json
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from bodies import ABSENT, Builder, Place, at, places, put
from models import Shape, identity

Documents = dict[str, Any]
"""The answers, by their path in lower case."""


class Stage:
    """The answers for one resource. They are built when the provider first asks."""

    def __init__(self, resource_id: str, builder: Builder, shape_of: Callable[[str], Shape | None], host: str) -> None:
        self.id, self.builder, self.shape_of, self.host = resource_id, builder, shape_of, host
        self.shapes: dict[str, Shape] = {}
        self.built: Documents = {}
        self.shown: Documents = {}
        self.asked: set[str] = set()
        self.roots: dict[Place, str] = {}
        """Where the resource's own body is, and each child's, with the child's path."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "shape_of"}

    def answer(self, path: str) -> Any:
        key = path.lower()
        self.asked.add(key)
        if key not in self.built:
            self.built[key] = self.build(path)
        return self.shown.get(key, self.built[key])

    def build(self, path: str) -> Any:
        key, own = path.lower(), self.id.lower()
        shape = self.shapes[key] = self.shape_of(path) or Shape("object")
        spell_out_identity(shape)
        body = self.builder.build(shape)
        if not isinstance(body, dict):
            return body
        body |= {"id": path, "name": path.rpartition("/")[2], "location": "westeurope"}
        below = path[len(own) + 1 :]
        if key == own or key.startswith(own + "/") and below.count("/") == 1:
            self.roots[(key,)] = below
        for place, inner in list(places(shape, body, ())):
            # The provider finds some children in a list, or inside their parent.
            collection = own.split("/")[-2]
            is_listed = place == ("value",) and key.endswith("/" + collection)
            if inner.kind == "list" and (
                is_listed or own.startswith(key + "/") and place[-1:] != (0,) and str(place[-1]).lower() == collection
            ):
                element = at(body, (*place, 0))
                if isinstance(element, dict):
                    body = put(body, (*place, 0), element | {"id": self.id, "name": self.id.rpartition("/")[2]})
                    self.roots[(key, *place, 0)] = ""
            elif place == ("value",) and inner.kind == "list":
                body = body | {"value": []}
            elif place[-1:] == ("vaultUri",):
                body = put(body, place, f"{self.host}/vault/")
        return {name: value for name, value in body.items() if name != "nextLink"}

    def places(self, documents: Documents, within: Place = ()) -> Iterator[tuple[Place, Shape]]:
        for key in list(documents):
            for place, shape in places(self.shapes[key], documents[key], (key,)):
                if place[: len(within)] == within and at(documents, place) is not ABSENT:
                    yield place, shape

    def root_of(self, place: Place) -> Place | None:
        return next((root for root in self.roots if place[: len(root)] == root), None)


def spell_out_identity(shape: Shape) -> None:
    """Some models have an identity of their own, and say neither what its types are nor that its keys are IDs."""
    fields = shape.fields.get("identity", Shape("object")).fields
    if "type" in fields and fields["type"].kind == "text":
        fields["type"] = identity("SystemAndUserAssigned").fields["type"]
    if (assigned := fields.get("userAssignedIdentities")) and assigned.kind == "map":
        assigned.kind = "identity map"


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        path = "/" + unquote(self.path.partition("?")[0]).strip("/").replace("//", "/")
        stage = self.server.stage
        # The provider looks for a built-in definition of the same name first.
        if not stage or path.startswith("/vault/") or stage.id.lower()[1:].endswith(path.lower()):
            return self.reply(404, {"error": {"code": "NotFound", "message": "Nothing is here."}})
        with self.server.lock:
            self.reply(200, stage.answer(path))

    def do_POST(self) -> None:
        """What only a POST tells is beyond a Reader, so it is the same every time."""
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        keys = dict.fromkeys(("primaryKey", "secondaryKey", "key1", "key2"), "a2V5")
        lists = {"keys": [{"keyName": "key1", "value": "a2V5"}] * 2} if "storageAccounts" in self.path else {}
        self.reply(200, keys | lists | {"properties": {}, "passwords": []})

    def reply(self, status: int, body: Any) -> None:
        text = json.dumps(body).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(text)


class Server(ThreadingHTTPServer):
    stage: Stage | None = None

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.host, self.lock = f"http://127.0.0.1:{self.server_port}", threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()
