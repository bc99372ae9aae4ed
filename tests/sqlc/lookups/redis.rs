//! The `redis` connector, against a real server. `scripts/redis` finds or installs one.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;

use sqlc::Session;
use tempfile::TempDir;

use super::into;
use super::servers::{Certificates, Listener};
use crate::fixtures::{answer, assert_fails, lines, numbers, session_for, session_over};
use crate::support::rows;

const LEFT: &str = "SELECT x, d.* FROM t LEFT JOIN dim FOR SYSTEM_TIME AS OF PROCTIME() AS d ON d.id = x";
const USERS: &str = "id BIGINT, name STRING";
const ONCE: &str = ", 'lookup.max-retries' = '0'";

pub struct Server {
    child: Child,
    pub port: u16,
    tls_port: u16,
    /// It stays logged in when a test sets a password.
    admin: BufReader<TcpStream>,
    _folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::with(None)
    }

    /// Another process may take a free port first, so this waits for the server's own word.
    fn with(tls: Option<&Certificates>) -> Self {
        let (folder, mut log) = (TempDir::new().unwrap(), String::new());
        for _ in 0..5 {
            let [port, tls_port] =
                [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|own| own.local_addr().unwrap().port());
            let mut command = Command::new("redis-server");
            command.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]).current_dir(folder.path());
            if let Some(tls) = tls {
                command.args(["--tls-port", &tls_port.to_string(), "--tls-auth-clients", "no"]);
                command.args(["--tls-cert-file", &tls.path("server.pem"), "--tls-key-file", &tls.path("server.key")]);
            }
            let mut child = command.stdout(Stdio::piped()).spawn().expect("redis-server is on the PATH");
            let mut said = BufReader::new(child.stdout.take().unwrap());
            if (&mut said)
                .lines()
                .map(Result::unwrap)
                .inspect(|line| log += line)
                .any(|line| line.contains("Ready to accept"))
            {
                thread::spawn(move || io::copy(&mut said, &mut io::sink()));
                let admin = BufReader::new(TcpStream::connect(("127.0.0.1", port)).unwrap());
                return Self { child, port, tls_port, admin, _folder: folder };
            }
            child.wait().unwrap();
        }
        panic!("redis-server doesn't start: {log}")
    }

    /// Runs commands that have replies of one line. Their words are separated by `|`, and `¤` is the byte 255.
    pub fn run(&mut self, commands: &[&str]) {
        for command in commands {
            let mut request = format!("*{}\r\n", command.split('|').count()).into_bytes();
            for word in command.split('|') {
                let word = word.split('¤').map(str::as_bytes).collect::<Vec<_>>().join(&255);
                request.extend([format!("${}\r\n", word.len()).as_bytes(), &word, b"\r\n"].concat());
            }
            self.admin.get_mut().write_all(&request).unwrap();
            let reply = (&mut self.admin).lines().next().unwrap().unwrap();
            assert!(reply.starts_with(['+', ':']), "{command}: {reply}");
        }
    }

    fn url(&self) -> String {
        url_of(self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn url_of(port: u16) -> String {
    format!("redis://127.0.0.1:{port}")
}

/// Passes a connection on to a server, starting with the bytes that have been read from it.
fn relay(mut client: TcpStream, read: &[u8], port: u16) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
    io::copy(&mut read.chain(&mut client), &mut server)?;
    server.shutdown(Shutdown::Both)
}

fn with_dim(mut session: Session, columns: &str, url: &str, options: &str) -> Session {
    let options = format!("'connector' = 'redis', 'url' = '{url}', 'key' = 'user:{{id}}'{options}");
    session.execute(&format!("CREATE TABLE dim ({columns}) WITH ({options})")).unwrap();
    session
}

fn over(ids: impl IntoIterator<Item = i64>, url: &str, options: &str) -> Session {
    with_dim(session_over(&numbers(ids)), USERS, url, options)
}

#[test]
#[ignore = "needs redis-server"]
fn a_hash_is_a_row() {
    let mut server = Server::start();
    server.run(&[
        "HSET|user:1|name|\"深\"\n\\|price|1.5|since|2024-01-02|ok|true|raw|a¤|tags|[1, 2]|other|¤",
        "HSET|user:2|id|2|name|",
        "HSET|{eu}:a b:2|name|tagged",
    ]);
    let columns = "id BIGINT, name STRING, price DECIMAL(4, 2), since DATE, ok BOOLEAN, raw BYTES, tags ARRAY<INT>";
    let mut session = with_dim(session_over(&numbers([1, 2, 3])), columns, &server.url(), "");
    let expected = [
        "1|1|\"深\"\\n\\|1.50|2024-01-02|TRUE|x'61ff'|[1, 2]",
        "2|2|(empty)|NULL|NULL|NULL|NULL|NULL",
        "3|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
    ];
    assert_eq!(rows(&session, LEFT).unwrap(), expected);
    let options = format!("'connector' = 'redis', 'url' = '{}', 'key' = '{{{{eu}}}}:{{shop}}:{{id}}'", server.url());
    session.execute(&format!("CREATE TABLE pairs (id BIGINT, shop STRING, name STRING) WITH ({options})")).unwrap();
    let sql = "SELECT d.* FROM t JOIN pairs FOR SYSTEM_TIME AS OF PROCTIME() AS d ON d.id = x AND shop = 'a b'";
    assert_eq!(rows(&session, sql).unwrap(), ["2|a b|tagged"]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_string_holds_rows_as_json() {
    let mut server = Server::start();
    server.run(&["SELECT|3", r#"SET|user:1|{"name": "Ada"}"#, r#"SET|user:2|[{"name": "Bo"}, {"name": "Cy"}]"#]);
    let session = over([1, 2, 3], &format!("{}/3", server.url()), ", 'format' = 'json'");
    assert_eq!(rows(&session, LEFT).unwrap(), ["1|1|Ada", "2|2|Bo", "2|2|Cy", "3|NULL|NULL"]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_value_that_is_no_row_fails_the_query() {
    let (mut server, long) = (Server::start(), "x".repeat(65));
    for (id, (verb, value, format, message)) in (0..).zip([
        ("SET", "{}", "hash", "the key doesn't hold a hash; for a string of JSON, set 'format' = 'json'"),
        ("RPUSH", "a", "hash", "the key doesn't hold a hash"),
        ("HSET", "name|a", "json", "the key doesn't hold a string"),
        ("SET", "Ada", "json", "the reply isn't a JSON object or array"),
        ("SET", "", "json", "the reply is empty"),
        ("SET", &long, "json", "the reply has more than the 64 bytes"),
        ("HSET", &format!("name|{long}"), "hash", "the reply has more than the 64 bytes"),
        ("HSET", "name|¤", "hash", "the field 'name' of the hash isn't UTF-8 text"),
        ("HSET", "id|x", "hash", "in the reply, field 'id': 'x' can't be read as BIGINT"),
        ("HSET", r#"tags|[1], "name": "planted""#, "hash", "the field 'tags' of the hash isn't JSON"),
    ]) {
        server.run(&[&format!("{verb}|user:{id}|{value}")]);
        let options = format!("{ONCE}, 'format' = '{format}', 'max-reply-size' = '64'");
        let columns = "id BIGINT, name STRING, tags ARRAY<INT>";
        let session = with_dim(session_over(&numbers([-1, id, -2])), columns, &server.url(), &options);
        assert_fails(rows(&session, LEFT), &format!("'dim' failed for (id = {id}): {message}"));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn commands_are_pipelined_on_one_connection() {
    let mut server = Server::start();
    (0..1000).for_each(|id| server.run(&[&format!("HSET|user:{id}|name|n{id}")]));
    let port = server.port;
    // No reply comes until a whole window of commands has been written.
    let proxy = Listener::start(move |mut client, _| {
        let (mut read, mut byte) = (String::new(), [0]);
        while read.matches("HGETALL").count() < 100 {
            client.read_exact(&mut byte)?;
            read.push(byte[0].into());
        }
        relay(client, read.as_bytes(), port)
    });
    let mut session = over(0..1000, &url_of(proxy.port), ONCE);
    session.set("table.exec.async-lookup.timeout", "30 s").unwrap();
    assert_eq!(rows(&session, LEFT).unwrap(), (0..1000).map(|x| format!("{x}|{x}|n{x}")).collect::<Vec<_>>());
    assert_eq!(proxy.connections(), 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_retry_has_a_new_connection() {
    let mut server = Server::start();
    server.run(&["HSET|user:1|name|Ada"]);
    let port = server.port;
    // The fault of the first four connections: a reply after which it hangs up, or else silence.
    for (fault, message) in [
        (Some(""), "the request failed: "),
        (Some("*2\r\n$4\r\nname\r\n"), "the request failed: "),
        (Some("HTTP/1.1 400 Bad Request\r\n\r\n"), "the request failed: "),
        (None, "it timed out"),
    ] {
        let proxy = Listener::start(move |mut client, number| match fault {
            _ if number >= 4 => relay(client, &[], port),
            Some(reply) => client.read(&mut [0; 256]).and_then(|_| client.write_all(reply.as_bytes())),
            None => io::copy(&mut client, &mut io::sink()).map(drop),
        });
        let mut session = over([1], &url_of(proxy.port), ", 'lookup.max-retries' = '1'");
        session.set("table.exec.async-lookup.timeout", if fault.is_some() { "30 s" } else { "300 ms" }).unwrap();
        assert_fails(rows(&session, LEFT), &format!("'dim' failed 2 times for (id = 1): {message}"));
        session.execute("ALTER TABLE dim SET ('lookup.max-retries' = '20')").unwrap();
        assert_eq!(rows(&session, LEFT).unwrap(), ["1|1|Ada"]);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_stream_outlives_its_connection_but_not_the_server() {
    let mut server = Server::start();
    let (port, session) = (server.port, session_for(&numbers([0])));
    let is_up = std::sync::Arc::new(());
    let watched = std::sync::Arc::downgrade(&is_up);
    let proxy =
        Listener::start(move |client, _| watched.upgrade().map(drop).map_or(Ok(()), |()| relay(client, &[], port)));
    let query = with_dim(session, USERS, &url_of(proxy.port), "").prepare(LEFT).unwrap();
    let (mut run, mut batches) = (query.start().unwrap(), Vec::new());
    let mut ask = || run.push("t", &numbers([1]), into(&mut batches)).and_then(|()| run.flush(into(&mut batches)));
    for name in ["Ada", "Bo"] {
        server.run(&[&format!("HSET|user:1|name|{name}")]);
        ask().unwrap();
        server.run(&["CLIENT|KILL|TYPE|normal"]);
    }
    drop((is_up, server));
    assert_fails(ask(), "'dim' failed 4 times for (id = 1): ");
    assert_eq!(lines(&query, &batches), ["1|1|Ada", "1|1|Bo"]);
}

#[test]
#[ignore = "needs redis-server"]
fn it_logs_in_and_shows_no_password() {
    let mut server = Server::start();
    server.run(&[
        "HSET|user:1|name|Ada",
        "ACL|SETUSER|ann|on|>open/sesame|~*|+@read",
        "CONFIG|SET|requirepass|hunter22",
    ]);
    for (login, options, expected) in [
        (":hunter22@", "", "1|1|Ada"),
        ("ann:open%2Fsesame@", "", "1|1|Ada"),
        ("", ", 'username' = 'ann', 'password' = 'open/sesame'", "1|1|Ada"),
        ("", "", "Redis answered NOAUTH"),
        (":hunter23@", "", "logging in failed"),
        ("ann@", "", "logging in failed"),
    ] {
        let mut session = over([1], &server.url().replace("//", &format!("//{login}")), &format!("{ONCE}{options}"));
        let shown = [LEFT, &format!("EXPLAIN {LEFT}"), "SHOW CREATE TABLE dim"].map(|sql| answer(&mut session, sql));
        assert!(shown[0].contains(expected) && shown[1].contains("HGETALL user:{id} at redis://"), "{shown:?}");
        assert!(!shown.concat().contains("sesame") && !shown.concat().contains("hunter"), "{shown:?}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn certificates_are_checked() {
    let certificates = Certificates::new("127.0.0.1");
    let mut server = Server::with(Some(&certificates));
    server.run(&["HSET|user:1|name|Ada"]);
    let url = format!("rediss://127.0.0.1:{}", server.tls_port);
    let trusting = format!(", 'tls.ca-file' = '{}'", certificates.path("ca.pem"));
    assert_eq!(rows(&over([1], &url, &trusting), LEFT).unwrap(), ["1|1|Ada"]);
    assert_fails(rows(&over([1], &url, ONCE), LEFT), "UnknownIssuer");
}

#[test]
fn a_wrong_table_is_refused_before_any_request() {
    for (url, options, message) in [
        ("localhost:6379", "", "'url' must start with redis:// or rediss://"),
        ("redis://example.com/users", "", "only a database's number can follow the host"),
        ("redis://example.com", ", 'key' = 'users'", "'key' needs a column's name in braces"),
        ("redis://example.com", ", 'key' = '{user}'", "in 'key', there is no column 'user'"),
        ("redis://example.com", ", 'format' = 'list'", "must be one of hash, json"),
    ] {
        assert_fails(over([1], url, options).prepare(LEFT), message);
    }
}
