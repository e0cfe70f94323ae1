//! Real servers on loopback: each is learned on a short run, and then serves a hundred times the load.

use std::net::TcpListener;

use crate::Folder;
use crate::traced::{AWAIT, sample};

/// A service's script sets `serve`, and defines `ready`, `load TIMES` and `stop`.
const TRIAL: &str = r#"
cycle() {
    times=$1; shift
    surety "$@" -- $serve >>log 2>&1 & server=$!
    await 'ready >>log 2>&1'
    load $times >>log 2>&1
    stop >>log 2>&1
    wait $server
}
trap '[ $? = 0 ] || { tail -n 40 log denials >&2; kill $server; }' EXIT
web() {
    ab -n $(($1 * 20)) -c $(($1 > 1 ? 16 : 1)) "http://127.0.0.1:$port/$2" >answers
    grep -q '^Failed requests: *0' answers && ! grep Non-2xx answers
}
cycle 1 learn -o l.scpl
cycle 100 run --explain=denials l.scpl
cat denials
"#;

fn lasts(folder: Folder, service: &str) -> Folder {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    drop(listener);
    let folder = folder.with("trial", format!("port={port}\n{AWAIT}{service}{TRIAL}"));
    // PostgreSQL refuses root, and nginx would become a user who cannot read this folder.
    let trial = "timeout 900 unshare --map-user=65534 --map-group=65534 sh -e trial";
    assert_eq!(folder.sh(trial).success(), "", "{}", folder.learned());
    folder.check_learned(&[], &["ptrace", "mount", "socket AF_PACKET"]);
    assert_eq!(folder.sh("surety lint l.scpl").success(), "");
    folder
}

#[test]
fn nginx_lasts() {
    let Some(servers) = sample("servers") else {
        return;
    };
    let service = r#"
        mkdir www; seq 100 >www/1; seq 100000 >www/100
        echo "daemon off; pid pid; worker_processes 2; events {} http { access_log access;
            client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
            scgi_temp_path t; server { listen 127.0.0.1:$port; root www; } }" >nginx.conf
        serve="$servers/bin/nginx -p $PWD -e stderr -c nginx.conf"
        ready() { web 1 1; }
        load() { web $1 $1; }
        stop() { kill -QUIT $(cat pid); }"#;
    lasts(Folder::new(), &format!("servers='{servers}'{service}"));
}

#[test]
fn redis_lasts() {
    let service = r#"
        ln -s "$(command -v redis-server || command -v redis-check-rdb)" redis-server
        serve="./redis-server --bind 127.0.0.1 --port $port"
        ready() { redis-cli -p $port ping; }
        load() {
            redis-benchmark -p $port -q -n $(($1 * 100)) -c $1 -d $(($1 * 100)) -r 9999 -t set,get,lpush
            redis-cli -p $port bgsave
            await 'redis-cli -p $port info | grep -q rdb_bgsave_in_progress:0'
        }
        stop() { redis-cli -e -p $port shutdown; }"#;
    lasts(Folder::new(), service);
}

#[test]
fn postgresql_lasts() {
    let Some(servers) = sample("servers") else {
        return;
    };
    let service = r#"
        export PATH=$servers/bin:$PATH PGHOST=127.0.0.1 PGPORT=$port PGDATABASE=postgres
        initdb --no-sync data >>log 2>&1
        serve="postgres -D data -k $PWD"
        ready() { pg_isready; }
        load() {
            pgbench -i -s $((1 + $1 / 50)) && pgbench -c $((1 + $1 / 11)) -t $((10 + $1 * 9 / 10))
        }
        stop() { pg_ctl -D data stop; }"#;
    lasts(Folder::new(), &format!("servers='{servers}'{service}"));
}

#[test]
fn a_go_server_lasts() {
    let service = r#"
        GOCACHE=$PWD/cache go build server.go
        serve="./server $port"
        ready() { web 1 1; }
        load() { web $1 $(($1 * 3000)); }
        stop() { web 1 quit || :; }"#;
    let folder = Folder::new().with("server.go", include_str!("programs/server.go"));
    lasts(folder, service).check_learned(&[], &["clone SIGCHLD", "openat 0 0 O_WRONLY"]);
}

#[test]
fn a_python_server_lasts() {
    let service = r#"
        seq 100 >1; seq 100000 >100
        serve="env --default-signal /usr/bin/python3 -m http.server -b 127.0.0.1 $port"
        ready() { web 1 1; }
        load() { web $1 $1; }
        stop() { kill -INT $server; }"#;
    lasts(Folder::new(), service);
}
