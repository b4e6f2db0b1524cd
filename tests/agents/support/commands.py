"""Tool inputs, as a model would send them."""

Command = dict[str, object]


def view(path: str = "/memories") -> Command:
    return {"command": "view", "path": path}


def create(path: str, text: str = "") -> Command:
    return {"command": "create", "path": path, "file_text": text}


def insert(path: str, text: str, line: object = 0) -> Command:
    return {"command": "insert", "path": path, "insert_line": line, "insert_text": text}


def replace(path: str, old: str, new: str) -> Command:
    return {"command": "str_replace", "path": path, "old_str": old, "new_str": new}


def rename(old: str, new: str) -> Command:
    return {"command": "rename", "old_path": old, "new_path": new}


def delete(path: str) -> Command:
    return {"command": "delete", "path": path}
