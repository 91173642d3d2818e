"""What the protocol's clients do, and documents for them to register."""

import base64
import io

import requests
from PIL import Image

from tests.fixtures.server import eventually, unique

OUTPUT_FOLDER = {"outputFolder": {}}


def picture(kind="PNG", shade=0, size=(12, 8)):
    stream = io.BytesIO()
    Image.new("L", size, shade).save(stream, kind)
    return stream.getvalue()


def inline(name, content):
    return {"type": "base64", "name": name, "value": base64.b64encode(content).decode()}


def file(name, *kinds, **options):
    mime_types = {"allowed": kinds, "default": kinds[0]}
    return {"file": {"name": name, "options": {"required": True, "mimeTypes": mime_types} | options}}


def parameter(tag, name, **options):
    return {tag: {"name": name, "options": {"required": False} | options}}


def document(image, inputs, outputs, **method):
    general = {"name": unique("Ink Mask "), "description": "Marks ink", "author": "A scribe", "type": "Binarization"}
    return {
        "general": general | {"email": "scribe@example.org"},
        "input": inputs,
        "output": outputs,
        "method": {"imageType": "docker", "imageName": image, "executable_path": "script.sh", "testData": None}
        | method,
    }


def address_of(registered, version=1):
    """As the Django front end derives it."""
    general = registered["general"]
    return f"{general['type'].lower()}/{general['name'].lower().replace(' ', '')}/{version}"


def refusal(reply):
    """The status and `errorType`, of a reply in the one error shape."""
    assert reply.json().keys() == {"message", "errorType", "statusCode"}
    assert reply.json()["statusCode"] == reply.status_code
    return reply.status_code, reply.json()["errorType"]


class Client:
    def __init__(self, url, user=None):
        self.url, self.user = url, user

    def send(self, method, address, body=None, **options):
        """`address` is below the base, or a whole URL."""
        url = address if "://" in address else f"{self.url}/api/v2/{address}"
        auth = self.user and (self.user.name, self.user.token)
        return requests.request(method, url, json=body, auth=auth, allow_redirects=False, **options)

    def ask(self, method, address, body=None):
        reply = self.send(method, address, body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def get(self, address):
        return self.ask("GET", address)

    def upload(self, files, name=None):
        """The collection's name."""
        body = {"name": name, "files": [inline(*file) for file in files.items()]}
        return self.ask("POST", "collections", body)["collection"]

    def names(self, collection):
        return [one["file"]["identifier"].partition("/")[2] for one in self.get(f"collections/{collection}")["files"]]

    def follow(self, identifier):
        address = f"algorithms/{identifier}"
        return eventually(lambda: (status := self.get(address)["status"])["statusCode"] >= 200 and status)

    def register(self, registered):
        """The method's address."""
        status = self.follow(self.ask("POST", "algorithms", registered)["identifier"])
        assert status["statusCode"] == 200, status
        return address_of(registered)

    def poll(self, link):
        return eventually(lambda: (result := self.get(link))["status"] != "planned" and result)

    def run(self, address, *data, **parameters):
        """Each job's result."""
        accepted = self.ask("POST", address, {"data": data, "parameters": parameters})
        assert (accepted["status"], accepted["statusCode"]) == ("done", 202)
        return [self.poll(job["resultLink"]) for job in accepted["results"]]

    def download(self, result, position=0):
        reply = self.send("GET", result["output"][position]["file"]["url"])
        assert reply.status_code == 200, reply.text
        return reply.content
