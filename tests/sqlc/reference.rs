//! Writes `docs/builtins.md` from the built-ins' declarations, and checks the figures in `docs/limits.md`.

use std::path::Path;

use sqlc_frontend::builtins::{Builtin, FAMILIES, MISSING};
use sqlc_frontend::limits;

const INTRODUCTION: &str = "\
# Built-in functions and operators

<!-- Generated: UPDATE_DOCS=1 cargo test --test sqlc reference -->

In a signature, an upper-case name is a type that the argument is converted to, and a lower-case name is a family of
types. Most functions give NULL for a NULL argument. [SQL](sql.md) covers `AND`, `OR`, `CASE`,
`CAST`, `IN` and `BETWEEN`.
";

fn code(text: &str) -> String {
    format!("`{text}`")
}

fn table_row(builtin: &Builtin) -> String {
    let signatures: Vec<_> = builtin.signatures().iter().map(|signature| code(signature)).collect();
    let aliases: Vec<_> = builtin.aliases.iter().map(|alias| code(alias)).collect();
    let mut about = builtin.about.to_owned();
    about.extend((!aliases.is_empty()).then(|| format!(" Also {}.", aliases.join(", "))));
    about.extend(builtin.bare.then_some(" The parentheses may be left out."));
    let cells = [signatures.join("<br>"), about, format!("{} → {}", code(builtin.example.0), code(builtin.example.1))];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for family in FAMILIES {
        page += &format!("\n## {}\n\n| call | result | example |\n|---|---|---|\n", family.title);
        page.extend(family.builtins.iter().filter(|builtin| !builtin.name.starts_with('$')).map(table_row));
    }
    let missing: Vec<_> = MISSING.iter().map(|name| code(name)).collect();
    let lines: Vec<_> = missing.chunks(6).map(|names| names.join(", ")).collect();
    page + &format!("\n## Flink's built-ins that sqlc lacks\n\n{}.\n", lines.join(",\n"))
}

#[test]
fn the_page_of_built_ins_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/builtins.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|written| written == page());
    assert!(is_current, "docs/builtins.md is stale; run UPDATE_DOCS=1 cargo test --test sqlc reference");
}

#[test]
fn the_limits_are_stated() {
    let page = include_str!("../../docs/limits.md").replace(',', "");
    let counts = [
        limits::DEPTH,
        limits::CHAIN_TERMS,
        limits::INLINED_SIZE,
        limits::COMMON_TABLES_SIZE,
        limits::VALUES_CELLS,
        limits::ROUNDS,
        limits::GROUPING_SETS,
    ]
    .map(|n| n.to_string());
    for limit in counts.into_iter().chain([format!("{} MiB", limits::STATEMENT_BYTES >> 20)]) {
        assert!(page.contains(&format!("| {limit} |")), "docs/limits.md lacks the limit {limit}");
    }
}
