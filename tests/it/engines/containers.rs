//! The ATOM recipe in a container: its command line, and its life in real Podman.

use std::os::unix::fs::{MetadataExt, symlink};

use super::*;

/// A `docker` that has no image until it has pulled it, and runs the scripted engine on the host.
fn fake_docker(keys: &str) -> Sandbox {
    let engine = format!("kind: atom, runtime: docker, image: 'atom:1', checkout: source, {keys}");
    let sandbox = with_engine(&engine, "path: a/b, env: {MODE: fast, MY_TOKEN: sesame-1}");
    sandbox.write("source/file", "");
    let body = r#"cd SANDBOX/; echo "$@" >> calls
case $1 in
  image) [ -f pulled ] && echo '[{"Id": "sha256:1d", "RepoDigests": ["atom@sha256:d16e57"]}]';;
  pull) touch pulled;;
  run) [ "$MY_TOKEN" = sesame-1 ] && exec SCRIPTED --dialect atom "$@";;
esac"#;
    script(&sandbox, "docker", body);
    sandbox
}

#[test]
fn atom_gets_rocms_devices_and_no_privileges() {
    let sandbox = fake_docker("");
    finish(run_command(&sandbox).env("HF_TOKEN", "sesame-2")).exits(0);
    let calls = sandbox.read("calls");
    let source = sandbox.path("source");
    for wanted in [
        "pull -- atom:1",
        "--ipc=host --device=/dev/kfd --device=/dev/dri --group-add=video",
        &format!("--volume={0}:{0} ", source.display()),
        &format!("--workdir={} ", source.display()),
        "--env=HF_TOKEN ",
        "--env=MODE=fast --env=MY_TOKEN ",
        "--entrypoint=python sha256:1d -m atom.entrypoints.openai_server --model a/b --host 127.0.0.1",
        "rm --force",
    ] {
        assert_has(&calls, wanted);
    }
    assert!(!calls.contains("--privileged") && !calls.contains("sesame"), "{calls}");
    assert_has(&contents(&sandbox, "baselines"), r#""image_digest":"sha256:d16e57""#);
}

#[test]
fn a_suite_can_ask_for_privileges_and_volumes() {
    let sandbox = fake_docker("privileged: true, shm_size: 16G, volumes: ['./data:/data:ro']");
    run(&sandbox).exits(0);
    let calls = sandbox.read("calls");
    assert_has(&calls, "--shm-size=16G");
    assert_has(
        &calls,
        &format!("--privileged --volume={}:/data:ro", sandbox.path("data").display()),
    );
}

#[test]
fn any_command_leaves_no_python_caches_in_the_checkout() {
    let sandbox = fake_docker("command: 'python -m other --server-port {port}'");
    run(&sandbox).exits(0);
    assert_has(&sandbox.read("calls"), "--env=PYTHONDONTWRITEBYTECODE=1 ");
}

#[test]
fn llama_cpp_and_its_profiler_are_looked_for_in_the_image() {
    let sandbox = fake_docker("");
    sandbox.write("model.gguf", "");
    let engine = "{kind: llama.cpp, runtime: docker, image: 'llama:1', backend: rocm}";
    let model = "{name: m, path: model.gguf, env: {MY_TOKEN: sesame-1}}";
    write_suite(&sandbox, &format!("engine: {engine}\nsweep: {TWO_CONFIGS}\nmodels: [{model}]"));
    script(
        &sandbox,
        "docker",
        &sandbox.read("bin/docker").replace("dialect atom", "dialect llama.cpp"),
    );
    run(&sandbox).exits(0);
    assert_has(&sandbox.read("calls"), "--entrypoint=/app/llama-server ");
    assert_has(&sandbox.read("calls"), "--entrypoint=rocprofv3 ");
}

#[test]
fn an_image_that_cannot_be_pulled_is_named() {
    let sandbox = fake_docker("");
    script(&sandbox, "docker", "echo manifest unknown >&2; exit 1");
    run(&sandbox).exits(3).says("`docker pull atom:1` exited with code 1").says("manifest unknown");
}

/// An image of BusyBox and the scripted engine, whose `python` runs only ATOM's module, and only
/// from a checkout.
struct StandIn(String);

impl StandIn {
    fn import() -> Self {
        let root = Sandbox::new();
        let libraries = finish(Command::new("ldd").arg(scripted_engine())).exits(0).stdout;
        for library in libraries.split_whitespace().filter(|word| word.starts_with('/')) {
            fs::create_dir_all(root.path(&library[1..]).parent().unwrap()).unwrap();
            fs::copy(library, root.path(&library[1..])).unwrap();
        }
        let python = r#"[ "$1 $2" = "-m atom.entrypoints.openai_server" ] || exit 9
case $4 in /*) read -r weights < "$4/weights" || exit 8;; esac
for last; do :; done
case $last in */traces/*) : > "$last/note"; chown 1234 "$last/note";; esac
exec /bin/engine --dialect atom --flags-file flags --print-env "$@""#;
        script(&root, "python", python);
        for applet in ["sh", "chown", "stat"] {
            fs::copy("/bin/busybox", root.path("bin").join(applet)).unwrap();
        }
        fs::copy(scripted_engine(), root.path("bin/engine")).unwrap();
        let archive = tempfile::NamedTempFile::new().unwrap();
        tar::Builder::new(archive.as_file()).append_dir_all(".", root.path("")).unwrap();
        let name = format!("localhost/perfhound-stand-in:{}", fastrand::u32(..));
        podman(&["import", "--change=ENV=PATH=/bin", archive.path().to_str().unwrap(), &name]);
        Self(name)
    }

    fn suite(&self, flags: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        let engine = format!(
            "{{kind: atom, runtime: podman, image: '{}', devices: [], checkout: .}}",
            self.0
        );
        write_suite(
            &sandbox,
            &format!("engine: {engine}\nsweep: {TWO_CONFIGS}\nmodels: [{{name: m, path: a/b}}]"),
        );
        sandbox.write("flags", format!("--journal journal {flags}"));
        sandbox
    }

    fn containers(&self) -> usize {
        podman(&["ps", "--all", "--quiet", &format!("--filter=ancestor={}", self.0)])
            .lines()
            .count()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = Command::new("podman").args(["rmi", "--force", &self.0]).output();
    }
}

fn podman(args: &[&str]) -> String {
    finish(Command::new("podman").args(args)).exits(0).stdout
}

#[test]
#[ignore = "needs Podman and a static BusyBox"]
fn atom_runs_in_podman_and_leaves_no_container() {
    let image = StandIn::import();
    let sandbox = image.suite("");
    finish(run_command(&sandbox).env("HF_TOKEN", "sesame-2")).exits(0);
    assert_eq!(image.containers(), 0);
    assert_has(&sandbox.read("out/logs/m-engine-1.log"), "\nHF_TOKEN=***\n");
    let store = contents(&sandbox, "baselines");
    assert_has(&store, r#""image_digest":"sha256:"#);
    assert_has(&store, "paged_attention_kernel");
    let owner = |path| fs::metadata(sandbox.path(path)).unwrap().uid();
    assert_eq!(owner("out/traces/m-1/note"), owner("out"));

    run(&image.suite("--fault die")).exits(3).says("the engine exited");
    assert_eq!(image.containers(), 0);

    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let sandbox = image.suite("--fault hang --ignore-signals");
        let child = start_run(&sandbox);
        assert_eq!(image.containers(), 1);
        interrupt(child, signal);
        if signal == Signal::KILL {
            wait_until("the guard has removed the container", || image.containers() == 0);
        }
        assert_eq!(image.containers(), 0);
    }
}

#[test]
#[ignore = "needs Podman and a static BusyBox"]
fn a_model_behind_links_loads_in_podman() {
    let (image, hub) = (StandIn::import(), Sandbox::new());
    hub.write("disk/1", "weights\n");
    hub.write("snapshots/abc/config.json", "");
    for (target, link) in
        [("disk", "blobs"), ("../../blobs/1", "snapshots/abc/weights"), ("snapshots/abc", "latest")]
    {
        symlink(target, hub.path(link)).unwrap();
    }
    let sandbox = image.suite("");
    let path = hub.path("disk/../latest");
    sandbox.write("suite.yaml", sandbox.read("suite.yaml").replace("a/b", path.to_str().unwrap()));
    run(&sandbox).exits(0);
}
