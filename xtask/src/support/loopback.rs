//! Serves one page's requests on loopback, isolated across origins, under a secret path.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

/// Far more than a browser sends.
const MOST_HEAD_BYTES: u64 = 64 << 10;
const MOST_HEADERS: usize = 64;
/// Only with these does a page get a fine clock.
const ISOLATION: &str = "Cross-Origin-Opener-Policy: same-origin\r\nCross-Origin-Embedder-Policy: require-corp";

/// Takes the path after the secret, and the request's body. `None` if there is no such path.
type Answer = dyn Fn(&str, Vec<u8>) -> Option<Vec<u8>> + Send + Sync;

/// Answers until the process ends. Returns the start of every address, which other users and pages cannot guess.
pub fn serve(answer: Arc<Answer>) -> io::Result<String> {
    let mut random = [0; 16];
    std::fs::File::open("/dev/urandom")?.read_exact(&mut random)?;
    let (listener, secret) = (TcpListener::bind("127.0.0.1:0")?, format!("/{}/", hex::encode(random)));
    let address = format!("http://{}{secret}", listener.local_addr()?);
    std::thread::spawn(move || {
        // A browser keeps its connections open, so a pool of fewer threads than those would leave some unanswered.
        for stream in listener.incoming().flatten() {
            let (secret, answer) = (secret.clone(), answer.clone());
            std::thread::spawn(move || converse(&stream, &secret, &*answer));
        }
    });
    Ok(address)
}

/// Ends with an error when the browser hangs up, or a request lacks the secret.
fn converse(mut stream: &TcpStream, secret: &str, answer: &Answer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut requests = BufReader::new(stream);
    loop {
        let (path, length) = read_head(&mut requests)?;
        let path = path.strip_prefix(secret).ok_or(io::ErrorKind::PermissionDenied)?;
        let mut body = Vec::new();
        (&mut requests).take(length).read_to_end(&mut body)?;
        let (status, body) = answer(path, body).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n{ISOLATION}\r\n\r\n",
            content_type(path),
            body.len()
        );
        stream.write_all(&[head.as_bytes(), &body].concat())?;
    }
}

/// The path of the next request, and the length of its body.
fn read_head(requests: &mut impl BufRead) -> io::Result<(String, u64)> {
    let (mut limited, mut head) = (requests.take(MOST_HEAD_BYTES), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        if limited.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = length.map_or(Ok(0), |header| String::from_utf8_lossy(header.value).parse());
    Ok((request.path.unwrap_or_default().to_owned(), length.map_err(io::Error::other)?))
}

fn content_type(path: &str) -> &'static str {
    match path.split('?').next().unwrap_or_default().rsplit_once('.') {
        Some((_, "html")) => "text/html",
        Some((_, "mjs" | "js")) => "text/javascript",
        Some((_, "wasm")) => "application/wasm",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_open_connections_are_all_answered_and_only_under_the_secret() {
        let address = serve(Arc::new(|path, body| Some([path.as_bytes(), &body].concat()))).unwrap();
        let (host, secret) = address.trim_start_matches("http://").split_once('/').unwrap();
        let ask = |mut stream: &TcpStream, path: &str| {
            stream.write_all(format!("POST /{path} HTTP/1.1\r\ncontent-length: 2\r\n\r\n!\n").as_bytes()).unwrap();
            BufReader::new(stream).lines().map_while(Result::ok).find(|line| line.ends_with('!'))
        };
        let streams: Vec<_> = (0..20).map(|_| TcpStream::connect(host).unwrap()).collect();
        for stream in streams.iter().rev() {
            assert_eq!(ask(stream, &format!("{secret}path")).unwrap(), "path!");
        }
        assert_eq!(ask(&streams[0], "path"), None);
    }
}
