"""OpenAI's batch protocol on loopback: upload a file of requests, start a batch, poll it, fetch its file."""

import json

from support.chat_server import ChatHandler, ChatServer, error


class BatchServer(ChatServer):
    """`batches` holds each one's lines. As many uploads and downloads as are named get an error."""

    def __init__(self):
        super().__init__(_BatchHandler)
        self.batches, self.failed_uploads, self.failed_downloads = [], 0, 0


class _BatchHandler(ChatHandler):
    def do_POST(self):
        content, batches = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server.batches
        if self.server.failed_uploads:
            self.server.failed_uploads -= 1
            self.send(error(500))
        elif self.path.endswith("/files"):
            batches.append([json.loads(line) for line in content.splitlines() if line.startswith("{")])
            self.send({"body": {"id": str(len(batches) - 1)}})
        elif self.path.endswith("/batches"):
            self.send({"body": {"id": json.loads(content)["input_file_id"]}})
        else:
            self.complete(json.loads(content))

    def do_GET(self):
        _, _, kind, number, *_ = self.path.split("/")
        if kind == "batches":
            self.send(
                {"body": {"id": number, "status": "completed", "output_file_id": number, "created_at": 0}}
            )
        elif self.server.failed_downloads:
            self.server.failed_downloads -= 1
            self.send(error(500))
        else:
            lines = (
                {"custom_id": line["custom_id"], "response": self.server.usual(line["body"])}
                for line in self.server.batches[int(number)]
            )
            self.send({"body": "\n".join(map(json.dumps, lines))})
