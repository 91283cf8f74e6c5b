//! A loopback server that stands in for the internet.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::common::{Place, Ran, Tool, cache, in_repository};

/// At the end of an answer, it keeps the connection open and silent.
pub const STALL: &[u8] = b"<stall>";

/// A server, and an empty cache that shares only the compiler with the other tests.
pub struct Mirror {
    pub place: Place,
    pub port: u16,
    /// Whole answers by path, of which the last repeats. An empty one closes the connection at once.
    answers: Arc<Mutex<HashMap<String, Vec<Vec<u8>>>>>,
    pub requests: Arc<Mutex<Vec<String>>>,
    /// The lines of all requests.
    pub heads: Arc<Mutex<Vec<String>>>,
}

/// An answer that promises `body`, and has its first bytes.
pub fn cut(body: &[u8], length: usize) -> Vec<u8> {
    let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), &body[..length]].concat()
}

/// An answer with no body. More headers may follow the number.
pub fn status(number: &str) -> Vec<u8> {
    let (number, headers) = number.split_once(' ').map_or((number, String::new()), |(a, b)| (a, format!("{b}\r\n")));
    format!("HTTP/1.1 {number} No\r\n{headers}Connection: close\r\n\r\n").into()
}

pub fn digest(bytes: &[u8]) -> String {
    format!("\"{}\"", hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes)))
}

impl Mirror {
    pub fn new() -> Self {
        let (place, listener) = (Place::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        place.run("fetch --runtime wasmtime --suite mixed").exits(0);
        place.write("cache/.in-use", "");
        for area in ["tools", "builds", "clients"] {
            std::fs::create_dir_all(cache().join(area)).unwrap();
            std::os::unix::fs::symlink(cache().join(area), place.path("cache").join(area)).unwrap();
        }
        let mirror = Self {
            place,
            port: listener.local_addr().unwrap().port(),
            answers: Arc::default(),
            requests: Arc::default(),
            heads: Arc::default(),
        };
        let (answers, requests, heads) = (mirror.answers.clone(), mirror.requests.clone(), mirror.heads.clone());
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let head: Vec<String> =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap()[1..].to_owned();
                let next = |all: &mut Vec<Vec<u8>>| if all.len() > 1 { all.remove(0) } else { all[0].clone() };
                let answer = answers.lock().unwrap().get_mut(&path).map_or_else(|| status("404"), next);
                requests.lock().unwrap().push(path);
                heads.lock().unwrap().extend(head);
                stream.write_all(answer.strip_suffix(STALL).unwrap_or(&answer)).ok();
                stalled.extend(answer.ends_with(STALL).then_some(stream));
            }
        });
        mirror
    }

    pub fn answer(&self, path: &str, answers: &[Vec<u8>]) {
        self.answers.lock().unwrap().insert(path.to_owned(), answers.to_vec());
    }

    pub fn serve(&self, path: &str, body: &[u8]) {
        self.answer(path, &[cut(body, body.len())]);
    }

    /// How many requests have come since the last call.
    pub fn asked(&self) -> usize {
        std::mem::take(&mut *self.requests.lock().unwrap()).len()
    }

    /// Serves an archive in which each of `files` holds `contents`.
    pub fn publish(&self, path: &str, files: &str, contents: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        if path.ends_with(".zip") {
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(&mut bytes));
            let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
            for file in files.split(' ') {
                zip.start_file(file, options.unix_permissions(0o755)).unwrap();
                zip.write_all(contents).unwrap();
            }
            zip.finish().unwrap();
        } else {
            let stage = Place::with(&[Tool::Xz]);
            for file in files.split(' ') {
                stage.script(file, "");
                stage.write(file, contents);
            }
            let name = path.rsplit('/').next().unwrap();
            Ran::of(stage.program("tar").args(["-caf", name]).args(files.split(' '))).exits(0);
            bytes = std::fs::read(stage.path(name)).unwrap();
        }
        self.serve(path, &bytes);
        bytes
    }

    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = self.place.command(&format!("{line} --suite mixed --cache-dir cache --sources all"));
        command
            .env("WASMGAUGE_MIRROR", format!("http://127.0.0.1:{}", self.port))
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The flag for a shipped definition without its digests, which only the real archives could match.
    pub fn unpinned(&self, runtime: &str) -> String {
        let text = std::fs::read_to_string(in_repository(&format!("data/runtimes/{runtime}.toml"))).unwrap();
        self.place.write(
            &format!("{runtime}.toml"),
            text.lines().filter(|line| !line.starts_with("sha256")).collect::<Vec<_>>().join("\n"),
        );
        format!("--definition {runtime}.toml")
    }

    /// The flags for a runtime whose only source is `example.org/VERSION.EXTENSION`.
    pub fn plain(&self, extension: &str, digest: &str) -> &'static str {
        let release =
            format!("[[release]]\nversion = \"1.0.0\"\nsha256.any = [{digest}]\n[[release]]\nversion = \"2.0.0\"");
        let source = format!("[[source]]\narchive.urls = [\"https://example.org/{{version}}.{extension}\"]");
        let layout = "[[layout]]\nprograms.it = [\"it\"]\nrun = [\"{it}\", \"{module}\"]";
        self.place
            .write("it.toml", format!("name = \"it\"\nmode = [{{ name = \"m\" }}]\n{release}\n{source}\n{layout}\n"));
        "--definition it.toml --runtime it@1.0.0"
    }
}
