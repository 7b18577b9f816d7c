"""A Hub on loopback: the routes that huggingface_hub, datasets and evaluate call, with faults."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

WRITE_TOKEN, READ_TOKEN = "hf_writewritewrite", "hf_readreadread"
_REPO = r"(?P<repo>(?:datasets|spaces)/[^/]+/[^/]+?)"
_REVISION = r"(?P<revision>[^/]+)"


class Refusal(Exception):
    def __init__(self, status, code=""):
        self.status, self.code = status, code


@dataclass
class Repo:
    private: bool = False
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)

    def commit(self, files):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha], self.refs["main"] = files, sha
        return sha

    def at(self, revision="main"):
        sha = self.refs.get(revision, revision)
        if sha not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return sha, self.commits[sha]


def _is_large(path):
    return path.endswith(".parquet")


def _describe(path, content):
    entry = {"type": "file", "path": path, "size": len(content)}
    entry["oid"] = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    if _is_large(path):
        checksum = hashlib.sha256(content).hexdigest()
        entry["lfs"] = {
            "oid": checksum,
            "sha256": checksum,
            "size": len(content),
            "pointerSize": 130,
        }
    return entry


def _entries(files):
    folders = {path[:cut] for path in files for cut, mark in enumerate(path) if mark == "/"}
    listed = [{"type": "directory", "path": name, "oid": "0" * 40} for name in sorted(folders)]
    return listed + [_describe(path, content) for path, content in files.items()]


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs = {}, {}
        # Called with a route's name before and after it. It may give a status, or "drop".
        self.fault = lambda route, done: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """A killed client resets its connection, which is no error of the server's."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    ROUTES = (
        ("POST", "/api/repos/create", "create"),
        ("POST", "/api/validate-yaml", "validate"),
        ("POST", f"/api/{_REPO}/preupload/{_REVISION}", "preupload"),
        ("POST", rf"/{_REPO}\.git/info/lfs/objects/batch", "batch"),
        ("PUT", "/blobs/(?P<checksum>[0-9a-f]+)", "blob"),
        ("POST", f"/api/{_REPO}/commit/{_REVISION}", "commit"),
        ("POST", f"/api/{_REPO}/tag/{_REVISION}", "tag"),
        ("POST", f"/api/{_REPO}/paths-info/{_REVISION}", "paths"),
        ("GET", f"/api/{_REPO}(?:/revision/{_REVISION})?", "info"),
        ("GET", f"/api/{_REPO}/tree/{_REVISION}/?(?P<path>.*)", "tree"),
        ("GET HEAD", f"/{_REPO}/resolve/{_REVISION}/(?P<path>.+)", "resolve"),
    )

    def log_message(self, *_):
        pass

    def handle_request(self):
        url = urlsplit(self.path)
        self.query = parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            for methods, pattern, name in self.ROUTES:
                if self.command in methods and (match := re.fullmatch(pattern, url.path)):
                    arguments = {k: unquote(v) for k, v in match.groupdict().items() if v}
                    if "repo" in arguments:
                        arguments["repo"] = self.find(arguments["repo"])
                    self.inject(name, done=False)
                    reply = getattr(self, name)(**arguments)
                    self.inject(name, done=True)
                    return self.send(*reply if isinstance(reply, tuple) else (200, reply))
            raise Refusal(404)
        except Refusal as refusal:
            self.close_connection = refusal.status == "drop"
            if not self.close_connection:
                self.send(refusal.status, {"error": refusal.code}, {"X-Error-Code": refusal.code})

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    def inject(self, route, done):
        if fault := self.server.fault(route, done):
            raise fault if isinstance(fault, Refusal) else Refusal(fault)

    def send(self, status, content, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def find(self, name):
        repo, known = self.server.repos.get(name), self.token in (WRITE_TOKEN, READ_TOKEN)
        if not repo or (repo.private and not known):
            raise Refusal(404 if known else 401, "RepoNotFound")
        self.repo_name = name
        return repo

    def require_write(self):
        if self.token != WRITE_TOKEN:
            raise Refusal(403 if self.token == READ_TOKEN else 401)

    def create(self):
        self.require_write()
        asked = json.loads(self.body)
        name = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
        if asked["type"] == "space" and "sdk" not in asked:
            raise Refusal(400)
        if name in self.server.repos:
            return 409, {"url": f"{self.server.url}/{name}"}
        private = asked.get("private") or asked.get("visibility") == "private"
        self.server.repos[name] = Repo(private)
        self.server.repos[name].commit({".gitattributes": b"*.parquet filter=lfs\n"})
        return {"url": f"{self.server.url}/{name}"}

    def validate(self):
        return {"errors": [], "warnings": []}

    def preupload(self, repo, revision):
        self.require_write()
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = [(path, "lfs" if _is_large(path) else "regular") for path in paths]
        return {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes]}

    def batch(self, repo):
        self.require_write()
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            if blob["oid"] not in self.server.blobs:
                blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def blob(self, checksum):
        if hashlib.sha256(self.body).hexdigest() != checksum:
            raise Refusal(400)
        self.server.blobs[checksum] = self.body
        return {}

    def commit(self, repo, revision):
        self.require_write()
        head, files = repo.at(revision)
        files = dict(files)
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header" and value.get("parentCommit", head) != head:
                raise Refusal(412)
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            if kind == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            if kind == "deletedFile" and files.pop(value["path"], None) is None:
                raise Refusal(404, "EntryNotFound")
        sha = repo.commit(files)
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/{self.repo_name}/commit/{sha}"}

    def tag(self, repo, revision):
        self.require_write()
        if (name := json.loads(self.body)["tag"]) in repo.refs:
            raise Refusal(409)
        repo.refs[name] = repo.at(revision)[0]
        return {}

    def info(self, repo, revision="main"):
        sha, files = repo.at(revision)
        siblings = [{"rfilename": path} | _describe(path, files[path]) for path in files]
        name = self.repo_name.partition("/")[2]
        return {"id": name, "sha": sha, "private": repo.private, "siblings": siblings}

    def paths(self, repo, revision):
        wanted = parse_qs(self.body.decode())["paths"]
        return [entry for entry in _entries(repo.at(revision)[1]) if entry["path"] in wanted]

    def tree(self, repo, revision, path=""):
        prefix = f"{path}/" if path else ""
        below = [e for e in _entries(repo.at(revision)[1]) if e["path"].startswith(prefix)]
        if not below:
            raise Refusal(404, "EntryNotFound")
        recursive = self.query.get("recursive", [""])[0].lower() == "true"
        return [entry for entry in below if recursive or "/" not in entry["path"][len(prefix) :]]

    def resolve(self, repo, revision, path):
        sha, files = repo.at(revision)
        if path not in files:
            raise Refusal(404, "EntryNotFound")
        content = files[path]
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": sha}
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, last = int(part[1]), min(int(part[2] or len(content)), len(content) - 1)
            headers["Content-Range"] = f"bytes {start}-{last}/{len(content)}"
            return 206, content[start : last + 1], headers
        return 200, content, headers
