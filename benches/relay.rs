//! Round trips to an echo server: direct, through a plain byte copy, through Sextant, and through two peers.
//!
//! This one program is the client, the server (`serve`) and the byte copy (`copy`). It needs `lspmux` and `rass` on
//! `PATH`, reads memory from Linux's `/proc`, and fails if Sextant misses a target.

#![allow(clippy::print_stdout, reason = "the report is the output")]

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// A reply's size, the rounds, and the trips of each path in a round.
const WORK: [(usize, usize, usize); 3] = [(200, 100, 100), (1 << 20, 20, 3), (10 << 20, 15, 1)];
const MOST_OVER_TWO_COPIES: f64 = 1.15;

struct Route {
    name: &'static str,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    body: Vec<u8>,
    last_id: u64,
    medians: Vec<Duration>,
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("serve") => serve(),
        Some("copy") => copy(),
        _ => measure(),
    }
}

fn measure() {
    let home = tempfile::tempdir().unwrap();
    let own = std::env::current_exe().unwrap().display().to_string();
    let sextant = &std::env::var("SEXTANT_TEST_BIN").unwrap_or(env!("CARGO_BIN_EXE_sextant").into());
    let mut lspmux = start_lspmux(home.path());
    let start = |name, words: &[&str]| Route::start(name, command(home.path(), words), home.path());
    let mut routes = [
        start("Direct", &[&own, "serve"]),
        start("Byte copy", &[&own, "copy"]),
        start("Sextant, shim and daemon", &[sextant, "proxy", "--", &own, "serve"]),
        start("Two byte copies, for two processes", &[&own, "copy", "copy"]),
        start("lspmux 0.3.0", &["lspmux", "client", "--server-path", &own, "serve"]),
        start("rassumfrassum 0.3.5", &["rass", "--log-level", "silent", "--", &own, "serve"]),
    ];
    for (size, rounds, trips) in WORK {
        let mut samples = routes.each_mut().map(|route| vec![route.trip(size)]);
        for _ in 0..rounds {
            for (route, samples) in routes.iter_mut().zip(&mut samples) {
                samples.extend((0..trips).map(|_| route.trip(size)));
            }
        }
        for (route, mut samples) in routes.iter_mut().zip(samples) {
            samples.sort();
            route.medians.push(samples[samples.len() / 2]);
        }
    }
    let status = command(home.path(), &[sextant, "status", "--json"]).output().unwrap().stdout;
    let daemon = serde_json::from_slice::<Value>(&status).unwrap()["daemon"]["pid"].as_u64().unwrap() as u32;
    let helpers = [None, None, Some(daemon), None, Some(lspmux.id()), None];
    let memory: Vec<u64> = routes
        .iter()
        .zip(helpers)
        .map(|(route, helper)| peak_megabytes(route.child.id()) + helper.map_or(0, peak_megabytes))
        .collect();

    println!("| Path | 200 B | 1 MB | 10 MB | Peak memory |\n| --- | --- | --- | --- | --- |");
    for (place, route) in routes.iter().enumerate() {
        let cell = |at: usize| {
            format!("{:.1?} ({:.1}×)", route.medians[at], route.medians[at].div_duration_f64(routes[0].medians[at]))
        };
        let memory = if place == 0 || place == 3 { String::new() } else { format!("{} MB", memory[place]) };
        println!("| {} | {} | {} | {} | {memory} |", route.name, cell(0), cell(1), cell(2));
    }
    let medians = routes.map(|Route { mut child, input, medians, .. }| {
        drop(input);
        _ = (child.kill(), child.wait());
        medians
    });
    _ = (lspmux.kill(), lspmux.wait(), command(home.path(), &[sextant, "stop"]).output());
    for (at, (size, ..)) in WORK.into_iter().enumerate() {
        assert!(medians[2][at] < medians[4][at].min(medians[5][at]), "a peer is ahead at {size} bytes");
    }
    let small = medians[2][0].div_duration_f64(medians[3][0]);
    assert!(small <= MOST_OVER_TWO_COPIES, "200 bytes take {small:.2} times as long as two byte copies");
}

fn command(home: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(home).stderr(Stdio::null());
    command.env("HOME", home).env("XDG_CONFIG_HOME", home).env("SEXTANT_RUNTIME_DIR", home.join("run"));
    command
}

/// On a socket of its own, not on its default port.
fn start_lspmux(home: &Path) -> Child {
    let socket = home.join("lspmux.sock");
    std::fs::create_dir(home.join("lspmux")).unwrap();
    std::fs::write(
        home.join("lspmux/config.toml"),
        format!("listen = {socket:?}\nconnect = {socket:?}\nlog_filters = \"error\"\n"),
    )
    .unwrap();
    let server = command(home, &["lspmux", "server"]).spawn().expect("lspmux is on PATH");
    let listens = (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        socket.exists()
    });
    assert!(listens, "lspmux did not start");
    server
}

fn peak_megabytes(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    kilobytes.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

impl Route {
    fn start(name: &'static str, mut command: Command, root: &Path) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect(name);
        let (input, output) =
            (child.stdin.take().unwrap(), BufReader::with_capacity(64 << 10, child.stdout.take().unwrap()));
        let mut route = Self { name, child, input, output, body: Vec::new(), last_id: 0, medians: Vec::new() };
        let params = json!({"processId": null, "rootUri": format!("file://{}", root.display()), "capabilities": {"textDocument": {}}});
        write(
            &mut route.input,
            &[json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}).to_string().as_bytes()],
        );
        assert!(read(&mut route.output, &mut route.body), "{name} did not answer");
        write(&mut route.input, &[br#"{"jsonrpc":"2.0","method":"initialized","params":{}}"#]);
        route
    }

    fn trip(&mut self, size: usize) -> Duration {
        self.last_id += 1;
        let params = json!({"textDocument": {"uri": "file:///project/src/some/module/file.cpp"}, "position": {"line": 120, "character": 17}, "size": size});
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": "bench/echo", "params": params}).to_string();
        let start = Instant::now();
        write(&mut self.input, &[request.as_bytes()]);
        assert!(read(&mut self.output, &mut self.body));
        let time = start.elapsed();
        assert!(self.body.len() >= size * 9 / 10, "{} answered {}", self.name, String::from_utf8_lossy(&self.body));
        time
    }
}

fn serve() {
    let (mut input, mut output, mut body) = (std::io::stdin().lock(), raw_stdout(), Vec::new());
    let place = r#"{"uri":"file:///project/src/a.cpp","range":{"start":{"line":1,"character":2},"end":{"line":1,"character":8}}}"#;
    let results = WORK.map(|(size, ..)| (size, format!("[{}]", vec![place; size.div_ceil(place.len() + 1)].join(","))));
    while read(&mut input, &mut body) {
        let request: Value = serde_json::from_slice(&body).unwrap();
        let sized = results.iter().find(|(size, _)| request["params"]["size"] == *size);
        let result = sized.map_or(r#"{"capabilities":{}}"#, |(_, result)| result);
        if !request["id"].is_null() {
            write(
                &mut output,
                &[format!(r#"{{"jsonrpc":"2.0","id":{},"result":"#, request["id"]).as_bytes(), result.as_bytes(), b"}"],
            );
        }
    }
}

fn copy() {
    fn pump(mut from: impl Read, mut to: impl Write) {
        let mut buffer = vec![0; 64 << 10];
        while from.read(&mut buffer).is_ok_and(|length| length > 0 && to.write_all(&buffer[..length]).is_ok()) {}
    }
    let mut server = Command::new(std::env::current_exe().unwrap());
    let mut server = server
        .arg(std::env::args().nth(2).unwrap_or("serve".into()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let input = server.stdin.take().unwrap();
    std::thread::spawn(|| pump(std::io::stdin().lock(), input));
    pump(server.stdout.take().unwrap(), raw_stdout());
    server.wait().unwrap();
}

/// The standard handle would split each write at the header's line end.
fn raw_stdout() -> File {
    File::options().write(true).open("/dev/stdout").unwrap()
}

fn write(stream: &mut impl Write, pieces: &[&[u8]]) {
    let length: usize = pieces.iter().map(|piece| piece.len()).sum();
    let header = format!("Content-Length: {length}\r\n\r\n");
    if length < 4096 {
        return stream.write_all(&[header.as_bytes(), &pieces.concat()].concat()).unwrap();
    }
    [header.as_bytes()].iter().chain(pieces).for_each(|piece| stream.write_all(piece).unwrap());
}

fn read(stream: &mut impl BufRead, body: &mut Vec<u8>) -> bool {
    let (mut line, mut length) = (String::new(), 0);
    while line != "\r\n" {
        line.clear();
        if stream.read_line(&mut line).unwrap_or(0) == 0 {
            return false;
        }
        length = line.strip_prefix("Content-Length:").map_or(length, |number| number.trim().parse().unwrap());
    }
    body.resize(length, 0);
    stream.read_exact(body).is_ok()
}
