//! Makes sure that nothing outlives perfhound, and that nothing else is touched.
//!
//! What perfhound starts runs in a process group led by a guard, which kills the group when
//! perfhound is gone. Should the guard be killed too, a record on disk tells the next run what to
//! end. The record names a random id, never a process id that could since have been reused.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::suite::Runtime;

/// Inherited by every descendant, and so finds those that left the process group.
const MARKER: &str = "PERFHOUND_ENGINE";

/// Its standard input closes when perfhound ends, in whatever way.
const GUARD: &str = r#"trap '' HUP INT TERM; read -r _; "$@"; kill -s KILL 0"#;

/// A killed process can take this long to leave the GPU driver.
const DYING: Duration = Duration::from_secs(30);

/// A process group, and perhaps a container, that end when this is dropped.
pub struct Claim {
    pub id: String,
    runtime: Option<Runtime>,
    guard: Child,
    _record: Option<tempfile::NamedTempFile>,
}

impl Claim {
    /// With a `runtime`, it covers the container that is named by its id.
    pub fn new(runtime: Option<Runtime>) -> io::Result<Self> {
        let id = format!("perfhound-{:016x}", fastrand::u64(..));
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD, "perfhound-guard"])
            .args(runtime.map(|runtime| removal(runtime, &id)).unwrap_or_default())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        // With no cache to write to, the guard alone has to do.
        Ok(Self { _record: record(&id, runtime).ok(), id, runtime, guard })
    }

    pub fn cover(&self, command: &mut Command) {
        command.process_group(self.group().as_raw_nonzero().get());
        // A container runtime's helpers may be shared with other containers, and so stay unmarked.
        if self.runtime.is_none() {
            command.env(MARKER, &self.id);
        }
    }

    pub fn signal(&self, signal: Signal) {
        // The guard is reaped last, so the group's id is still ours.
        let _ = kill_process_group(self.group(), signal);
    }

    /// Whether any process but the guard is still in the group.
    pub fn is_in_use(&self) -> bool {
        processes().any(|(pid, group)| group == self.group() && pid != group)
    }

    fn group(&self) -> Pid {
        Pid::from_child(&self.guard)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        end(&self.id, self.runtime);
        wait_until(DYING, || !self.is_in_use());
        let _ = self.guard.wait();
    }
}

/// Ends what a killed perfhound left behind. A live one holds its records locked.
pub fn end_leftovers() {
    for entry in records().and_then(fs::read_dir).into_iter().flatten().flatten() {
        let Ok(file) = File::open(entry.path()) else { continue };
        if file.try_lock().is_ok()
            && let Ok((id, runtime)) = serde_json::from_reader::<_, (String, _)>(&file)
        {
            end(&id, runtime);
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Blocks, as clean-up must also work in `Drop`. Tells whether it came true in time.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(pause(start));
    }
    true
}

/// Time between two looks at something awaited `since`, which loses a hundredth of the wait.
pub fn pause(since: Instant) -> Duration {
    (since.elapsed() / 100).clamp(Duration::from_millis(1), Duration::from_millis(250))
}

fn records() -> io::Result<PathBuf> {
    super::host::cache("running")
}

fn record(id: &str, runtime: Option<Runtime>) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::with_prefix_in(id, records()?)?;
    file.as_file().lock()?;
    file.write_all(&serde_json::to_vec(&(id, runtime))?)?;
    Ok(file)
}

fn removal(runtime: Runtime, id: &str) -> Vec<String> {
    let at_once = if runtime == Runtime::Podman { "--time=0" } else { "--volumes" };
    [&runtime.to_string(), "rm", "--force", at_once, id].map(String::from).into()
}

fn end(id: &str, runtime: Option<Runtime>) {
    if let Some(runtime) = runtime {
        let words = removal(runtime, id);
        // In a group of its own, so that a second Ctrl-C does not stop it.
        let _ = Command::new(&words[0]).args(&words[1..]).process_group(0).output();
        return;
    }
    let marker = format!("{MARKER}={id}\0");
    let is_marked = |pid: &Pid| {
        let variables = fs::read(format!("/proc/{}/environ", pid.as_raw_nonzero()));
        variables.is_ok_and(|all| memchr::memmem::find(&all, marker.as_bytes()).is_some())
    };
    wait_until(DYING, || {
        let marked = processes().map(|(pid, _)| pid).filter(is_marked);
        marked.filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).count() == 0
    });
}

/// Every live process, with its group.
fn processes() -> impl Iterator<Item = (Pid, Pid)> {
    fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| {
        let entry = entry.ok()?;
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (state, group) = (fields.next()?, fields.nth(1)?.parse::<i32>().ok()?);
        Some((pid, Pid::from_raw(group.max(0))?)).filter(|_| state != "Z")
    })
}
