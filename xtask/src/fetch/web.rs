//! Reads addresses, and tries again after the kinds of failure that pass.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::support::progress;

/// How often an address is asked, unless another one has the same file.
pub const TRIES: u32 = 4;
/// It doubles after each try.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A server that asks for a longer pause is given up.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The GNU C library asks a second name server only after the first has been silent for 5 s.
const RESOLVING: Duration = Duration::from_secs(30);
const CONNECTING: Duration = Duration::from_secs(5);
/// The longest silence of a server, unless `WASMGAUGE_STALL` has other seconds.
const STALL: Duration = Duration::from_secs(20);
/// The longest download, however steadily it trickles.
const LONGEST_BODY: Duration = Duration::from_secs(1800);
/// A host that answered none of its tries is left alone for this long.
const REST: Duration = Duration::from_secs(60);
const GITHUB_API: &str = "api.github.com";

pub struct Web {
    agent: Agent,
    /// `https://HOST/PATH` is read from `MIRROR/HOST/PATH` instead.
    mirror: Option<String>,
    github_token: Option<String>,
    /// By host: when it was given up, and why.
    dead: Mutex<BTreeMap<String, (Instant, String)>>,
}

/// Why one try failed.
enum Setback {
    /// No answer began.
    Unreachable(String),
    /// It may pass, perhaps after the pause that the server has named.
    Passing(String, Option<Duration>),
    Lasting(anyhow::Error),
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Web {
    pub fn new() -> Result<Self> {
        let seconds = variable("WASMGAUGE_STALL").map(|text| text.trim().parse::<std::num::NonZeroU16>()).transpose();
        let seconds = seconds.context("WASMGAUGE_STALL must be a whole number of seconds")?;
        let stall = seconds.map_or(STALL, |seconds| Duration::from_secs(seconds.get().into()));
        // `ring` compiles in a fraction of the default provider's time, and downloads are public and held to digests.
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, which guards secrets")]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(ring);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("wasmgauge/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_resolve(Some(RESOLVING))
            .timeout_connect(Some(CONNECTING))
            .timeout_recv_response(Some(stall))
            .timeout_per_read(Some(stall))
            .timeout_recv_body(Some(LONGEST_BODY));
        let (mirror, github_token) = (variable("WASMGAUGE_MIRROR"), variable("GITHUB_TOKEN"));
        Ok(Self { agent: config.build().into(), mirror, github_token, dead: Mutex::default() })
    }

    /// What `take` makes of the body at `url`. It starts anew on each try.
    pub fn read<T>(&self, url: &str, tries: u32, take: impl Fn(Body) -> io::Result<T>) -> Result<T> {
        let uri: Uri = url.parse().with_context(|| format!("{url} is not an address"))?;
        let host = uri.authority().map(ToString::to_string).unwrap_or_default();
        let host = host.rsplit('@').next().unwrap_or_default();
        if let Some((_, why)) = self.dead().get(host).filter(|(since, _)| since.elapsed() < REST) {
            bail!("{why}");
        }
        let mut tried = 0;
        loop {
            tried += 1;
            let (why, named_pause) = match self.try_once(url, host, &take) {
                Ok(taken) => return Ok(taken),
                Err(Setback::Lasting(error)) => return Err(error),
                Err(Setback::Passing(why, pause)) => (why, pause),
                Err(Setback::Unreachable(why)) => {
                    if tried == tries {
                        self.dead().insert(host.to_owned(), (Instant::now(), why.clone()));
                    }
                    (why, None)
                }
            };
            let pause = named_pause.unwrap_or_default().max(FIRST_PAUSE * (1 << (tried - 1)));
            if pause > LONGEST_PAUSE {
                bail!("{why}, and asks for a pause of {} s, over the limit of 60 s", pause.as_secs());
            }
            if tried == tries {
                bail!("{why}");
            }
            let _step = progress::step(&format!("retrying in {:.1} s, since {why}", pause.as_secs_f64()));
            std::thread::sleep(pause);
        }
    }

    fn try_once<T>(&self, url: &str, host: &str, take: impl Fn(Body) -> io::Result<T>) -> Result<T, Setback> {
        let address = match (&self.mirror, url.strip_prefix("https://")) {
            (Some(mirror), Some(rest)) => format!("{}/{rest}", mirror.trim_end_matches('/')),
            _ => url.to_owned(),
        };
        let mut request = self.agent.get(&address);
        // The client drops this header when it follows a redirect.
        let token = self.github_token.as_ref().filter(|_| may_have_token(&address));
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {}", token.trim()));
        }
        let unreachable = |error| Setback::Unreachable(format!("{host} cannot be reached ({error})"));
        let response = request.call().map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(refusal(&response, host, file_name(url), token.is_some()));
        }
        take(response.into_body()).map_err(|error| interruption(error, file_name(url)))
    }

    fn dead(&self) -> MutexGuard<'_, BTreeMap<String, (Instant, String)>> {
        self.dead.lock().expect("nothing panics under this lock")
    }
}

fn may_have_token(address: &str) -> bool {
    address.starts_with(&format!("https://{GITHUB_API}/"))
}

fn refusal(response: &Response<Body>, host: &str, name: &str, had_token: bool) -> Setback {
    let status = response.status().as_u16();
    let advice = match (host, status, had_token) {
        (GITHUB_API, 403 | 429, false) => ": it allows an address 60 listings an hour, unless you set GITHUB_TOKEN",
        (GITHUB_API, 403 | 429, true) => ": your GITHUB_TOKEN has used up its requests for now",
        (GITHUB_API, 401, true) => ": it does not accept your GITHUB_TOKEN",
        _ => "",
    };
    let why = format!("{host} answered {status} for {name}{advice}");
    let pause = response.headers().get("retry-after").and_then(|value| named_pause(value.to_str().ok()?));
    match status {
        408 | 425 | 429 | 500 | 502..=504 => Setback::Passing(why, pause),
        403 if pause.is_some() => Setback::Passing(why, pause),
        _ => Setback::Lasting(anyhow!(why)),
    }
}

/// The value of `Retry-After` is seconds or a date.
fn named_pause(text: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(std::time::SystemTime::now()).ok();
    text.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

fn interruption(error: io::Error, name: &str) -> Setback {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match ureq::Error::from(error) {
        ureq::Error::Io(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
            Setback::Lasting(error.into())
        }
        ureq::Error::BodyExceedsLimit(bytes) => {
            Setback::Lasting(anyhow!("{name} is over the limit of {} MiB", bytes >> 20))
        }
        ureq::Error::Timeout(ureq::Timeout::RecvBody) => {
            Setback::Lasting(anyhow!("{name} did not arrive within the limit of 30 minutes"))
        }
        ureq::Error::Timeout(_) => Setback::Passing(format!("{name} stalled"), None),
        error => Setback::Passing(format!("{name} was cut short ({error})"), None),
    }
}

pub fn file_name(url: &str) -> &str {
    url.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_for_one_host_and_only_over_tls() {
        assert!(may_have_token("https://api.github.com/repos/a/b/releases"));
        for other in ["http://api.github.com/", "https://api.github.com.example.org/", "https://github.com/a"] {
            assert!(!may_have_token(other), "{other}");
        }
    }

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        assert_eq!(named_pause("7"), Some(Duration::from_secs(7)));
        assert!(named_pause("Fri, 01 Jan 2100 00:00:00 GMT").is_some_and(|pause| pause > LONGEST_PAUSE));
        assert_eq!(named_pause("Thu, 01 Jan 1970 00:00:00 GMT"), None);
    }
}
