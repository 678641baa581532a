"""Checks recorded requests against Elastic's specification of its API, and against the role in docs/clusters.md.

usage: api.py [--serverless] [--whole-role] FOLDER

Each file in FOLDER has a request on each line, as test/harness/recorder.cpp writes them.
--serverless   The requests went to Elasticsearch Serverless.
--whole-role   They have to need every privilege of the role.
"""
import json
import pathlib
import re
import subprocess
import sys
import urllib.parse

ROOT = pathlib.Path(__file__).resolve().parents[2]
OLDEST_SUPPORTED = [7, 17, 0]
# Serverless lacks these, and the run with --serverless shows that it is not asked for them.
NOT_SERVERLESS = {"cat.plugins", "cluster.get_settings", "indices.get_template"}
# The specification does not say which settings Serverless takes. These two are on the list in its manual.
SERVERLESS_SETTINGS = {"refresh_interval", "mapping.total_fields.limit"}
# The specification gives these only in prose, or not at all.
UNLISTED_PRIVILEGES = {"bulk": {"index": ["write"]}, "indices.update_aliases": {"index": ["manage"]},
                       "ingest.get_pipeline": {"cluster": ["read_pipeline"]}}
INCLUDED_PRIVILEGES = {("index", "manage"): ["create_index", "delete_index", "maintenance", "view_index_metadata"],
                       ("index", "write"): ["index", "delete"]}


class Mismatch(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise Mismatch(complaint)


def key_of(name):
    return name["namespace"], name["name"]


def leaves(settings, path=""):
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{path}{name}.")
        else:
            yield (path + name).removeprefix("index."), value


class Specification:
    def __init__(self, file, serverless):
        schema = json.loads(file.read_text())
        self.version, self.serverless = file.stem, serverless
        self.types = {key_of(each["name"]): each for each in schema["types"]}
        # No index has a name that starts with an underscore.
        self.routes = [(re.compile(re.sub(r"\{\w+\}", "[^/_][^/]*", url["path"])), url["methods"], endpoint)
                       for endpoint in schema["endpoints"] for url in endpoint["urls"]]

    def check(self, request):
        """Returns the request's endpoint."""
        path, _, query = request["target"].partition("?")
        endpoint = next((endpoint for pattern, methods, endpoint in self.routes
                         if request["method"] in methods and pattern.fullmatch(path)), None)
        require(endpoint, "there is no such endpoint")
        self.check_availability(endpoint, self.serverless or endpoint["name"] not in NOT_SERVERLESS)
        form = self.types[key_of(endpoint["request"])]
        parameters = self.members(self.types["_spec_utils", "CommonQueryParameters"]) | {p["name"]: p for p in form["query"]}
        for name, value in urllib.parse.parse_qsl(query, keep_blank_values=True, strict_parsing=bool(query)):
            require(name in parameters, f"there is no parameter {name}")
            self.check_availability(parameters[name], True)
            self.check_value(value, parameters[name]["type"], name)
        # Some tests send a wrong mapping on purpose.
        if request["body"] and request["status"] != 400:
            self.check_body(request["body"], form["body"], endpoint["name"])
        return endpoint

    @staticmethod
    def check_availability(part, on_serverless):
        if "availability" not in part:
            return
        since = part["availability"].get("stack", {"since": "99"}).get("since", "0")
        require([int(n) for n in since.split(".")] <= OLDEST_SUPPORTED, f"{part['name']} needs version {since}")
        visibility = part["availability"].get("serverless", {"visibility": "none"}).get("visibility", "public")
        require(visibility == "public" or not on_serverless, f"Serverless has no {part['name']}")

    def check_body(self, text, form, endpoint):
        require(form["kind"] != "no_body", "it takes no body")
        if endpoint == "bulk":
            action, *rest = map(json.loads, text.strip().split("\n"))
            self.check_type(action, self.types["_global.bulk", "OperationContainer"], "action")
            require(not (self.serverless and "routing" in next(iter(action.values()))), "Serverless has no routing")
            for line in rest:
                self.check_type(line, self.types["_global.bulk", "UpdateAction"], "update")
        elif form["kind"] == "value":
            self.check_value(json.loads(text), form["value"], "body")
        else:
            self.check_type(json.loads(text), {**form, "kind": "interface", "name": {}}, "body")

    def members(self, interface):
        parent = self.types.get(key_of(interface["inherits"]["type"])) if "inherits" in interface else None
        own = {name: each for each in interface.get("properties", []) for name in [each["name"], *each.get("aliases", [])]}
        return (self.members(parent) if parent else {}) | own

    def check_value(self, value, form, place):
        kind = form["kind"]
        if value is None or kind == "user_defined_value":
            return
        if kind == "literal_value":
            require(value == form["value"], f"{place} is not {form['value']}")
        elif kind == "array_of":
            for item in value if isinstance(value, list) else [value]:
                self.check_value(item, form["value"], place + "[]")
        elif kind == "dictionary_of":
            require(isinstance(value, dict), f"{place} is no object")
            for name, member in value.items():
                self.check_value(member, form["value"], f"{place}.{name}")
        elif kind == "union_of":
            self.check_any(value, form["items"], place)
        elif form["type"]["namespace"] == "_builtins":
            self.check_scalar(value, form["type"]["name"], place)
        elif key_of(form["type"]) in self.types:  # If not, it is a parameter of a generic type.
            self.check_type(value, self.types[key_of(form["type"])], place)

    @staticmethod
    def check_scalar(value, kind, place):
        """The server converts between text and other scalars."""
        text = value if isinstance(value, str) else json.dumps(value)
        pattern = {"boolean": "true|false", "number": r"-?[\d.]+([eE][-+]?\d+)?", "null": "null"}.get(kind, "(?s).*")
        require(not isinstance(value, (dict, list)) and re.fullmatch(pattern, text), f"{place} is no {kind}")

    def check_any(self, value, forms, place):
        complaints = []
        for form in forms:
            try:
                return self.check_value(value, form, place)
            except Mismatch as mismatch:
                complaints.append(str(mismatch))
        raise Mismatch(max(complaints, key=len))

    def check_type(self, value, form, place):
        if form["kind"] == "enum":
            names = [name for member in form["members"] for name in [member["name"], *member.get("aliases", [])]]
            text = value if isinstance(value, str) else json.dumps(value)
            require(text in names or form.get("isOpen"), f"{place} cannot be {text}")
        elif form["kind"] == "type_alias" and form.get("variants", {}).get("kind") == "internal_tag":
            self.check_variant(value, form, place)
        elif form["kind"] == "type_alias":
            self.check_value(value, form["type"], place)
        elif form["name"].get("name") == "IndexSettings":
            self.check_settings(value, form, place)
        else:
            self.check_object(value, form, place)

    def check_variant(self, value, form, place):
        require(isinstance(value, dict), f"{place} is no object")
        tag = form["variants"]["tag"]
        wanted = value.get(tag, form["variants"].get("defaultTag"))
        for item in form["type"]["items"]:
            variant = self.types[key_of(item["type"])]
            if self.members(variant).get(tag, {}).get("type", {}).get("value") == wanted:
                return self.check_object(value, variant, place)
        raise Mismatch(f"{place} has the unknown {tag} {wanted}")

    def check_settings(self, settings, form, place):
        """A setting may be written with dots, which the specification has only as nested objects."""
        require(isinstance(settings, dict), f"{place} is no object")
        for name, value in leaves(settings):
            require(name in SERVERLESS_SETTINGS or not self.serverless, f"Serverless has no setting {name}")
            if name.startswith("analysis."):
                continue
            first, *rest = name.split(".")
            for part in reversed(rest):
                value = {part: value}
            require(first in self.members(form), f"there is no setting {name}")
            self.check_value(value, self.members(form)[first]["type"], f"{place}.{first}")

    def check_object(self, value, form, place):
        members = self.members(form)
        if not isinstance(value, dict):
            require("shortcutProperty" in form, f"{place} is no object")
            value = {form["shortcutProperty"]: value}
        others = [behavior["generics"][1] for behavior in form.get("behaviors", [])
                  if behavior["type"]["name"].startswith("AdditionalPropert")]
        for name, member in value.items():
            require(name in members or others, f"{place} has no member {name}")
            self.check_value(member, members[name]["type"] if name in members else others[0], f"{place}.{name}")
        for name, member in members.items():
            require(name in value or not member.get("required") or name != member["name"], f"{place} lacks {name}")


def documented_role():
    role = json.loads(re.search(r"PUT /_security/role/\w+\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.S)[1])
    return {("cluster", name) for name in role["cluster"]} | {("index", name) for name in role["indices"][0]["privileges"]}


def privileges_used(endpoint, role):
    """Any one of the privileges that an endpoint lists is enough."""
    used = set()
    for scope, names in endpoint.get("privileges", UNLISTED_PRIVILEGES.get(endpoint["name"], {})).items():
        granting = {held for held in role if held[0] == scope and {held[1], *INCLUDED_PRIVILEGES.get(held, [])} & set(names)}
        require(granting, f"the documented role lacks the {scope} privilege {' or '.join(names)}")
        used |= granting
    return used


def specification_files():
    servers = ROOT / "scripts/servers.sh"
    subprocess.run([servers, "fetch", "elastic-api"], check=True)
    folder = subprocess.run([servers, "prefix", "elastic-api"], check=True, capture_output=True, text=True).stdout.strip()
    return [pathlib.Path(folder, name + ".json").resolve(strict=True) for name in ("oldest", "newest")]


def main(*arguments):
    lines = {line for file in pathlib.Path(arguments[-1]).glob("*") for line in file.read_bytes().split(b"\n")[:-1]}
    requests = [json.loads(line.decode(errors="replace")) for line in sorted(lines)]
    role, used, endpoints, complaints = documented_role(), set(), set(), {}
    for file in specification_files():
        specification = Specification(file, "--serverless" in arguments)
        for request in requests:
            try:
                endpoint = specification.check(request)
                endpoints.add(endpoint["name"])
                used |= privileges_used(endpoint, role)
            except Mismatch as mismatch:
                complaints[f"{specification.version}: {mismatch}"] = "in {method} {target} {body:.300}".format(**request)
    if "--whole-role" in arguments:
        complaints |= {f"no request needs the privilege {name}": "" for _, name in role - used}
    for complaint, example in complaints.items():
        print(complaint, example)
    print(len(requests), "requests to", *sorted(endpoints))
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
