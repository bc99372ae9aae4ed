"""Fills corpus/ from the conformance cases, and from the JAR of their functions, which is the argument."""

import hashlib
import re
import shutil
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CONFORMANCE = HERE.parent / "tests" / "conformance"
CORPUS = HERE / "corpus"
LONGEST = 4096

RECORD = re.compile(r"^(?:statement|query).*\n((?:(?!----).+\n)+)", re.MULTILINE)
DEFINITION = re.compile(r"CREATE (?:TEMPORARY )?(?:SYSTEM )?(TABLE|VIEW|FUNCTION) (\w+)")
TOKEN = re.compile(r"'[^'\n]{0,24}'|[A-Z_]{2,}|-?\d[\d.E]*|[-+*/%<>=|.,()\[\]?]")


def add(target: str, seed: str | bytes) -> None:
    content = seed.encode() if isinstance(seed, str) else seed
    if len(content) <= LONGEST:
        (CORPUS / target).mkdir(parents=True, exist_ok=True)
        (CORPUS / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


def add_cases(text: str) -> set[str]:
    """Adds each statement, after the definitions that it names, and gives the tokens of all."""
    definitions: dict[str, str] = {}
    mode = "SET 'execution.runtime-mode' = 'streaming';\n" if "'streaming'" in text else ""
    statements = RECORD.findall(text)
    for sql in statements:
        named = [definition for name, definition in definitions.items() if re.search(rf"\b{name}\b", sql)]
        add("statements", mode + ";\n".join([*named, sql]))
        if defined := DEFINITION.match(sql):
            definitions[defined[2]] = sql
            add(
                "catalog",
                f"-- sqlc catalog, format 1\nUSE d;\nCREATE DATABASE d;\nUSE default_database;\n"
                f"CREATE {defined[1]} t{sql[defined.end() :]};\n",
            )
    for types in re.findall(r"^# types: (.*)", text, re.MULTILINE):
        for name in types.split("; "):
            add("hint", name)
    return {token for sql in statements for token in TOKEN.findall(sql)}


def main(jar: str) -> None:
    tokens = [token for path in CONFORMANCE.glob("cases/*/*.slt") for token in add_cases(path.read_text())]
    # A token comes once for each file that has it, so the common ones are drawn more often.
    (CORPUS / "words.txt").write_text("\n".join(sorted(tokens)))
    for path in CONFORMANCE.glob("udfs/**/*.java"):
        for hint in re.findall(r'@DataTypeHint\((?:value = )?"([^"]*)"', path.read_text()):
            add("hint", hint)
    shutil.copyfile(jar, CORPUS / "udfs.jar")
    with zipfile.ZipFile(jar) as archive:
        for name in archive.namelist():
            if name.endswith(".class"):
                add("class", name.removesuffix(".class").encode() + b"\n" + archive.read(name))


if __name__ == "__main__":
    main(sys.argv[1])
