//! Images, and the `docker run` or `podman run` that starts an engine in one.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::Value;
use walkdir::WalkDir;

use super::{Secrets, host};
use crate::suite::{EngineSpec, Runtime};

const ROCM_DEVICES: [&str; 2] = ["/dev/kfd", "/dev/dri"];

/// What ROCm needs beside its devices: to open them, to map their memory, and to pin the host's.
const ROCM_FLAGS: [&str; 4] = [
    "--group-add=video",
    "--security-opt=seccomp=unconfined",
    "--ulimit=memlock=-1",
    "--ulimit=stack=67108864",
];

/// An image that is on this machine.
pub struct Image {
    pub runtime: Runtime,
    /// Containers start from this, so that a tag that moves cannot change a run midway.
    id: String,
    pub digest: String,
}

/// A path of the host that a container sees under the same name.
#[derive(Clone)]
pub struct Mount {
    pub path: PathBuf,
    pub writable: bool,
}

impl Mount {
    /// A local model's folder, and what its links lead to, as all files of a Hugging Face snapshot do.
    pub fn of_model(model: &Path) -> Vec<Self> {
        // The other parts of a split GGUF lie beside it.
        let (folder, depth) = match model.parent() {
            Some(folder) if model.is_file() => (folder, 1),
            _ => (model, usize::MAX),
        };
        let is_part = |path: &Path| folder == model || path.extension() == model.extension();
        let files = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
        let outside = files
            .filter(|file| is_part(file.path()))
            .filter_map(|file| target(file.path()))
            .filter(|target| !target.starts_with(folder));
        let paths = [folder.to_owned()].into_iter().chain(outside).filter(|path| path.exists());
        paths.map(|path| Self { path, writable: false }).collect()
    }
}

/// Where a link points. The runtime follows any further links as it mounts that.
fn target(link: &Path) -> Option<PathBuf> {
    let mut path = link.parent()?.to_owned();
    for part in link.read_link().ok()?.components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
    }
    Some(path)
}

/// The runtime that the suite names, or else the first that works.
pub async fn runtime(spec: &EngineSpec) -> Result<Runtime> {
    let installed = |runtime: &Runtime| host::find_program(&runtime.to_string()).is_some();
    if let Some(runtime) = spec.runtime {
        return Ok(runtime);
    }
    let choices: Vec<_> =
        [Runtime::Docker, Runtime::Podman].into_iter().filter(installed).collect();
    if let [first, second] = choices[..] {
        return Ok(if ask(first, &["version"]).await.is_some() { first } else { second });
    }
    choices
        .first()
        .copied()
        .context("`engine.image` needs Docker or Podman, and neither is on PATH")
}

impl Image {
    /// `None` where it has yet to be pulled.
    pub async fn find(runtime: Runtime, name: &str) -> Option<Self> {
        let answer: Value =
            serde_json::from_slice(&ask(runtime, &["image", "inspect", "--", name]).await?).ok()?;
        let image = &answer[0];
        let id = image["Id"].as_str()?;
        let published = image["RepoDigests"][0].as_str().and_then(|digest| digest.split_once('@'));
        let digest = published.map_or(id, |(_, digest)| digest).to_owned();
        Some(Self { runtime, id: id.to_owned(), digest })
    }

    /// Runs `words` in the foreground, so that output, signals and the exit code pass through.
    pub fn command(
        &self,
        name: &str,
        spec: &EngineSpec,
        words: &[String],
        env: &BTreeMap<String, String>,
        mounts: &[Mount],
        secrets: &Secrets,
    ) -> Command {
        let mut command = Command::new(self.runtime.to_string());
        command.args(["run", "--rm", "--name", name, "--network=host"]);
        command.arg(
            spec.shm_size.as_ref().map_or("--ipc=host".into(), |size| format!("--shm-size={size}")),
        );
        let found = || {
            ROCM_DEVICES.into_iter().filter(|_| host::has_rocm_gpu()).map(String::from).collect()
        };
        let devices = spec.devices.clone().unwrap_or_else(found);
        command.args(devices.iter().map(|device| format!("--device={device}")));
        if devices.iter().any(|device| device.starts_with(ROCM_DEVICES[0])) {
            command.args(ROCM_FLAGS);
        }
        command.args((spec.privileged == Some(true)).then_some("--privileged"));

        command.args(spec.volumes.iter().map(|volume| format!("--volume={volume}")));
        let checkout = spec.checkout.clone().map(|path| Mount { path, writable: true });
        for Mount { path, writable } in checkout.iter().chain(mounts).unique_by(|mount| &mount.path)
        {
            let path = path.display().to_string();
            if spec.volumes.iter().all(|volume| volume.split(':').nth(1) != Some(&path)) {
                command
                    .arg(format!("--volume={path}:{path}{}", if *writable { "" } else { ":ro" }));
            }
        }
        command.args(checkout.map(|checkout| format!("--workdir={}", checkout.path.display())));

        // A variable that is only named is read from the runtime's environment, unseen by `ps`.
        let passed = spec.pass_env.iter().filter(|name| std::env::var_os(name).is_some());
        for name in passed.filter(|name| !env.contains_key(*name)) {
            command.arg(format!("--env={name}"));
        }
        for (name, value) in env {
            let variable = format!("{name}={value}");
            if secrets.variable(name, value) == variable {
                command.arg(format!("--env={variable}"));
            } else {
                command.env(name, value).arg(format!("--env={name}"));
            }
        }
        command.args(spec.container_args.iter().flat_map(|words| &words.0));
        command.arg(format!("--entrypoint={}", words[0])).arg(&self.id).args(&words[1..]);
        command
    }
}

async fn ask(runtime: Runtime, args: &[&str]) -> Option<Vec<u8>> {
    let mut command = tokio::process::Command::new(runtime.to_string());
    let output = command.args(args).kill_on_drop(true).output().await.ok()?;
    output.status.success().then_some(output.stdout)
}
