"""Has the real provider refresh or plan one resource, over Terraform's plugin protocol 5."""

import subprocess
from pathlib import Path
from typing import Any

import grpc
import msgpack
from google.protobuf import descriptor_pb2, message_factory

from provider import GUID

COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
SECONDS = 4


def message_class() -> Any:
    """Every message that is used has only text and nested messages in its first fields, so one class reads all."""
    file = descriptor_pb2.FileDescriptorProto(name="fields.proto")
    message = file.message_type.add(name="Fields")
    for number, name in enumerate(("first", "second", "third", "fourth"), 1):
        field = descriptor_pb2.FieldDescriptorProto
        message.field.add(name=name, number=number, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
    return message_factory.GetMessages([file])["Fields"]


Fields = message_class()


class Refusal(Exception):
    """The provider gave an error."""


class Crash(Refusal):
    """It panicked or hung. That costs seconds."""


def dynamic(value: Any) -> bytes:
    return bytes(Fields(first=[msgpack.packb(value)]).SerializeToString())


def complete(block: Any, values: dict[str, Any]) -> dict[str, Any]:
    """With every attribute and block that the schema has."""
    result = {name: values.get(name) for name in block.get("attributes", {})}
    for name, nested in block.get("block_types", {}).items():
        many = [complete(nested["block"], each) for each in values.get(name, [])]
        result[name] = None if nested["nesting_mode"] == "single" else many
    return result


class Plugin:
    def __init__(self, plugins: Path, environment: dict[str, str], schema: Any) -> None:
        [self.program] = plugins.absolute().glob("**/terraform-provider-azurerm*")
        handshake = {"TF_PLUGIN_MAGIC_COOKIE": COOKIE, "PLUGIN_PROTOCOL_VERSIONS": "5"}
        quick = {"GOGC": "off", "GOMEMLIMIT": "1500MiB", "TF_LOG_SDK": "off", "TF_LOG_PROVIDER": "off"}
        quick["GO_AZURE_SDK_SKIP_POLLING_DELAY"] = "true"
        self.environment = environment | handshake | quick | {"TMPDIR": environment["HOME"]}
        features = [{"storage": [{"data_plane_available": False}]}]
        settings = {"subscription_id": GUID, "resource_provider_registrations": "none", "features": features}
        self.settings = complete(schema["provider"]["block"], settings)
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> None:
        self.process = subprocess.Popen(
            [self.program], env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        assert self.process.stdout
        _, _, network, address, *_ = self.process.stdout.readline().split("|")
        self.channel = grpc.insecure_channel(f"{network}:{address}")
        check(self.call("Configure", Fields(first=[b"1.9.0"], second=[dynamic(self.settings)]), 120).first)

    def stop(self) -> None:
        if self.process:
            self.channel.close()
            self.process.kill()
            self.process.wait()
        self.process = None

    def call(self, method: str, request: Any, seconds: float) -> Any:
        try:
            send = self.channel.unary_unary(f"/tfplugin5.Provider/{method}")
            return Fields.FromString(send(request.SerializeToString(), timeout=seconds))
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                self.stop()
            raise Crash(error.code().name) from None

    def refresh(self, name: str, state: Any) -> Any:
        if not self.process:
            self.start()
        answer = self.call("ReadResource", Fields(first=[name.encode()], second=[dynamic(state)]), SECONDS)
        check(answer.second)
        fresh = msgpack.unpackb(Fields.FromString(answer.first[0]).first[0])
        if not fresh:
            raise Refusal("the provider took it for deleted")
        return fresh

    def plan(self, name: str, prior: Any, proposed: Any, written: Any) -> tuple[Any, set[str]]:
        """The planned state, with `None` for what is unknown, and the attributes that force a replacement."""
        if not self.process:
            self.start()
        request = Fields(
            first=[name.encode()], second=[dynamic(prior)], third=[dynamic(proposed)], fourth=[dynamic(written)]
        )
        answer = self.call("PlanResourceChange", request, SECONDS)
        check(answer.fourth)
        planned = msgpack.unpackb(Fields.FromString(answer.first[0]).first[0], ext_hook=lambda *_: None)
        paths = (map(Fields.FromString, Fields.FromString(path).first) for path in answer.second)
        return planned, {".".join(step.first[0].decode() for step in path if step.first) for path in paths}


def check(diagnostics: list[bytes]) -> None:
    # An error starts with its severity: field 1, value 1.
    for error in (Fields.FromString(each) for each in diagnostics if each.startswith(b"\x08\x01")):
        raise Refusal(b" ".join([*error.second, *error.third]).decode(errors="replace"))
