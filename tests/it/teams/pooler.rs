//! Behind a real PgBouncer.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};

use tempfile::TempDir;

use super::setup::{assert_refused, password};
use super::{hosts, unmounted, wait_for};
use crate::support::*;

struct Pooler {
    url: String,
    process: Child,
    _folder: TempDir,
}

impl Pooler {
    fn new(server: &Server, settings: &str) -> Self {
        let (folder, secret) = (TempDir::new().unwrap(), password(&server.url));
        let behind = server.url.split([':', '/']).nth(5).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let config = format!(
            "[databases]\npostgres = host=127.0.0.1 port={behind}\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = users\n{settings}\n",
            address.port()
        );
        fs::write(folder.path().join("config"), config).unwrap();
        fs::write(folder.path().join("users"), format!("\"admin\" \"{secret}\"\n")).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        // It refuses to run as root.
        let user = rustix::process::geteuid().is_root().then_some("--user=nobody");
        let mut command = Command::new("/usr/sbin/pgbouncer");
        let process =
            command.current_dir(&folder).args(user).args(["-q", "config"]).spawn().unwrap();
        let url = format!("postgres://admin:{secret}@{address}/postgres");
        let pooler = Self { url, process, _folder: folder };
        wait_until("it listens", || TcpStream::connect(address).is_ok());
        pooler
    }

    /// What psql finds that a client has left in the session that it is given.
    fn leftovers(&self) -> String {
        let query =
            "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
            UNION SELECT name FROM pg_prepared_statements UNION SELECT pg_listening_channels()";
        unmounted(Backend::Postgres, "").execute("psql", &["-XAtc", query, &self.url]).ok()
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}

#[test]
fn a_transaction_pool_is_refused_before_anything_is_left_in_it() {
    let server = Server::new();
    let [mut member] = hosts(Backend::Postgres, &server.url);
    member.unmount();
    for (settings, sessions) in
        [("default_pool_size = 1", 1), ("", 1), ("", 3), ("server_round_robin = 1", 2)]
    {
        let pooler = Pooler::new(&server, &format!("pool_mode = transaction\n{settings}"));
        let busy = |_| {
            let mut client = postgres::Client::connect(&pooler.url, postgres::NoTls).unwrap();
            client.batch_execute("BEGIN").map(|()| client).unwrap()
        };
        let others = Vec::from_iter((0..sessions).map(busy));
        others.into_iter().for_each(|mut client| client.batch_execute("COMMIT").unwrap());
        assert_refused(Backend::Postgres, &pooler.url, "use the database's direct URL");
        member.url = pooler.url.clone();
        member.start(&["mount"]).fails(1, "transaction mode");
        assert_mentions(&member.run(&["doctor"]).stdout, "transaction mode");
        (0..sessions).for_each(|_| assert_eq!(pooler.leftovers(), ""));
    }
}

#[test]
fn a_session_pool_works_and_is_left_clean() {
    let server = Server::new();
    let pooler = Pooler::new(&server, "pool_mode = session");
    let all = hosts::<2>(Backend::Postgres, &pooler.url);
    for number in 0..10 {
        all[number % 2].create("a.md", &number.to_string());
        wait_for(&all[1 - number % 2], "a.md", &number.to_string());
    }
    assert_eq!(pooler.leftovers(), "");
    all.iter().for_each(Workspace::unmount);
    assert_eq!(pooler.leftovers(), "");
}
