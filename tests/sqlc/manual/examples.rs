//! Runs the fenced blocks of each page in order, in a folder of its own that holds `examples/`.
//!
//! | block | what happens |
//! |---|---|
//! | `sql` | `sqlc run` takes it, after the page's earlier definitions and settings |
//! | `text`, after `sql` | is what that prints |
//! | `console` | Bash runs each `$ ` command, with its further `> ` lines, and must print the lines after it |
//! | `sh` | Bash runs each line |
//! | `toml` | Cargo resolves it as the dependencies of a crate beside the repository |
//! | any with `file=NAME` | is saved for later blocks |
//! | `rust`, `python` | its page must be among those of the doctests, or of pytest |
//!
//! After the language, `status=N` expects a failure, and `needs=java` or `needs=redis` leaves the block to the ignored
//! test. In an output, `...` stands for any text, and a time or a size of code for any other. In running text,
//! `` `expression` → `value` `` is checked too.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use regex::Regex;
use sqlc::StatementKind;
use tempfile::TempDir;

use super::{Page, assert_none, root};
use crate::fixtures::answer;
use crate::java::{flink_home, udfs};
use crate::lookups::redis;
use crate::lookups::servers::{HttpServer, json, status};
use crate::support::session;

/// These install software for minutes, or are the tests themselves.
const NOT_RUN: [&str; 5] = [
    "cargo install --locked --path .",
    "pip install ./python",
    "pip install py4j cloudpickle && pip install --no-deps apache-flink==1.20.5",
    "python3 -m pip install --no-deps --target ~/.local/share/sqlc/flink apache-flink-libraries==1.20.5",
    "scripts/test",
];

struct Block {
    place: String,
    /// The language, and then the attributes.
    info: String,
    text: String,
}

impl Block {
    fn language(&self) -> &str {
        self.info.split(' ').next().unwrap()
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.info.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

fn blocks(page: &Page) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for (event, offset) in page.events() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                open = Some(Block { place: page.place(offset), info: info.into_string(), text: String::new() });
            }
            (Event::Text(text), Some(block)) => block.text += &text,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

type Outcome = Result<(), String>;

/// What a reader of one page has.
struct Desk {
    home: TempDir,
    /// The statements of earlier blocks that change a session.
    definitions: String,
    /// Stands in for `localhost:8080`.
    web: HttpServer,
    /// Stands in for `localhost:6379`. With it come Flink's JARs and the JDK.
    redis: Option<redis::Server>,
}

impl Desk {
    fn new(is_equipped: bool) -> Self {
        let web = HttpServer::start(|target, _| match target {
            "/users/1001" => json(r#"{"user_name": "Ada", "city": "Shenzhen"}"#),
            "/users/1002" => json(r#"{"user_name": "Bo", "city": "Hangzhou"}"#),
            "/users/1003" => status(404),
            _ => status(500),
        });
        let redis = is_equipped.then(redis::Server::start);
        let mut desk = Self { home: TempDir::new().unwrap(), definitions: String::new(), web, redis };
        fs::create_dir(desk.folder()).unwrap();
        symlink(root().join("examples"), desk.folder().join("examples")).unwrap();
        symlink(root(), desk.home.path().join("sqlc")).unwrap();
        if let Some(redis) = &mut desk.redis {
            redis.run(&["HSET|user:1001|user_name|Ada|city|Shenzhen"]);
            fs::copy(udfs(), desk.folder().join("people-connector.jar")).unwrap();
        }
        desk
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join("work")
    }

    fn save(&self, name: &str, text: &str) {
        let redis = self.redis.as_ref().map_or_else(String::new, |redis| format!("127.0.0.1:{}", redis.port));
        let text = text.replace("localhost:8080", &self.web.host()).replace("localhost:6379", &redis);
        fs::write(self.folder().join(name), text).unwrap();
    }

    /// Checks the command's status, and what it prints if the page shows that.
    fn shell(&self, command: &str, block: &Block, shown: Option<&str>) -> Outcome {
        if NOT_RUN.contains(&command.split(" #").next().unwrap().trim_end()) {
            return Ok(());
        }
        // The command has been built already.
        let command = command.replace("cargo run --release --", "sqlc");
        let built = PathBuf::from(env!("CARGO_BIN_EXE_sqlc")).with_file_name("");
        self.save("../command", &format!("exec 2>&1\n{command}"));
        let mut bash = Command::new("bash");
        bash.args(["-o", "pipefail", "../command"]).current_dir(self.folder()).stdin(Stdio::null());
        bash.env("PATH", format!("{}:{}", built.display(), env::var("PATH").unwrap()));
        bash.env("HOME", self.home.path()).env("TZ", "UTC").env_remove("SQLC_LOG").env_remove("FLINK_HOME");
        bash.envs(self.redis.as_ref().map(|_| ("FLINK_HOME", flink_home())));
        let output = bash.output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        let status = block.attribute("status").map_or(0, |status| status.parse().unwrap());
        if output.status.code() == Some(status) && shown.is_none_or(|shown| is_shown_as(&printed, shown)) {
            return Ok(());
        }
        Err(format!("{command}\nends with {}, and prints:\n{printed}", output.status))
    }

    fn sql(&mut self, block: &Block, shown: Option<&str>) -> Outcome {
        self.save("../earlier.sql", &self.definitions);
        self.save("job.sql", &block.text);
        let changes = sqlc::statements(&block.text).flatten().filter(|own| own.kind() == StatementKind::Change);
        self.definitions.extend(changes.map(|statement| format!("{};\n", statement.text())));
        self.shell("sqlc run -i ../earlier.sql job.sql", block, shown)
    }

    fn console(&self, block: &Block) -> Outcome {
        let text = block.text.strip_prefix("$ ").ok_or("it doesn't start with a command")?;
        text.split("\n$ ").try_for_each(|step| {
            let step = step.replace("\n> ", "\0");
            let (command, shown) = step.split_once('\n').unwrap_or((&step, ""));
            self.shell(&command.replace('\0', "\n"), block, Some(shown))
        })
    }

    fn dependencies(&self, block: &Block) -> Outcome {
        let package = "[package]\nname = 'example'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n";
        self.save("Cargo.toml", &format!("{package}{}", block.text));
        fs::copy(root().join("Cargo.lock"), self.folder().join("Cargo.lock")).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        let output =
            cargo.args(["tree", "--offline", "--package", "sqlc"]).current_dir(self.folder()).output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }
}

fn is_shown_as(printed: &str, shown: &str) -> bool {
    let figures = Regex::new("[0-9][0-9.,]* ?(ns|µs|ms|s|bytes)([^a-z]|$)").unwrap();
    let [printed, shown] = [printed, shown].map(|text| figures.replace_all(text.trim_end(), "FIGURE$2").into_owned());
    let parts: Vec<_> = shown.split("...").map(regex::escape).collect();
    Regex::new(&format!("^{}$", parts.join("(?s:.*)"))).unwrap().is_match(&printed)
}

/// Another runner has the page's blocks if one of these files names it.
fn named_in(page: &Page, files: &[&str]) -> Outcome {
    let is_named = files.iter().any(|file| fs::read_to_string(root().join(file)).unwrap().contains(&page.path));
    if is_named { Ok(()) } else { Err(format!("nothing runs it; name its page in {}", files.join(" or "))) }
}

fn faults_of(page: &Page, is_equipped: bool) -> Vec<String> {
    let (mut desk, mut faults) = (Desk::new(is_equipped), Vec::new());
    let mut blocks = blocks(page).into_iter().peekable();
    while let Some(block) = blocks.next() {
        let shown = blocks.next_if(|next| block.info.starts_with("sql") && next.info == "text");
        let outcome = match (block.language(), block.attribute("file")) {
            _ if block.attribute("needs").is_some() && !is_equipped => continue,
            (_, Some(name)) if shown.is_none() => {
                desk.save(name, &block.text);
                continue;
            }
            ("sql", None) => desk.sql(&block, shown.as_ref().map(|shown| &*shown.text)),
            ("console", _) => desk.console(&block),
            ("sh", _) => block.text.lines().try_for_each(|line| desk.shell(line, &block, None)),
            ("toml", _) => desk.dependencies(&block),
            ("rust", _) if block.info == "rust" => named_in(page, &["src/lib.rs"]),
            ("python", _) => named_in(page, &["python/tests/test_session.py", "python/tests/test_spark.py"]),
            _ => Err(format!("nothing runs a block of the kind '{}'", block.info)),
        };
        faults.extend(outcome.err().map(|fault| format!("{}: {fault}", block.place)));
    }
    faults
}

#[test]
fn the_blocks_run_and_print_what_is_shown() {
    assert_none(Page::all().iter().flat_map(|page| faults_of(page, false)));
}

#[test]
#[ignore = "needs a JDK and redis-server"]
fn so_do_those_that_need_java_or_redis() {
    let mut pages = Page::all();
    pages.retain(|page| blocks(page).iter().any(|block| block.attribute("needs").is_some()));
    assert!(!pages.is_empty());
    assert_none(pages.iter().flat_map(|page| faults_of(page, true)));
}

#[test]
fn the_expressions_give_the_values_that_are_shown() {
    let (example, mut session) = (Regex::new("`([^`]+)` → `([^`]+)`").unwrap(), session());
    let (mut faults, mut count) = (Vec::new(), 0);
    for page in Page::all() {
        for found in example.captures_iter(&page.text) {
            let value = answer(&mut session, &format!("SELECT {}", found[1].replace("\\|", "|")));
            let place = page.place(found.get(0).unwrap().start());
            faults.extend((value != found[2]).then(|| format!("{place}: {} gives {value}", &found[1])));
            count += 1;
        }
    }
    assert!(count > 0);
    assert_none(faults);
}

#[test]
fn a_wrong_or_unknown_block_is_a_fault() {
    for (text, part) in [
        ("```sql\nSELECT 1 AS a\n```\n```text\n...| 2 |...\n```", "| 1 |"),
        ("```sql\nSELECT nothing\n```", "there is no column"),
        ("```sql status=1\nSELECT 1\n```", "exit status: 0"),
        ("```console\n$ echo one\none\n$ echo two\n```", "two"),
        ("```sh\ntrue\nfalse | cat\n```", "exit status: 1"),
        ("```rust\n```", "name its page in src/lib.rs"),
        ("```text\nalone\n```", "the kind 'text'"),
        ("```\nbare\n```", "the kind ''"),
    ] {
        let faults = faults_of(&Page { path: "docs/new.md".into(), text: text.into() }, false);
        assert!(matches!(&faults[..], [fault] if fault.contains(part)), "{text}: {faults:?}");
    }
}
