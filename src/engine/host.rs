//! This machine: its name, its hardware, its programs and perfhound's cache on it.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use itertools::Itertools;

use super::gpu;
use crate::model::{Facts, fact};

/// A folder in the user's cache, made if need be.
pub fn cache(name: &str) -> io::Result<PathBuf> {
    let cache =
        dirs::cache_dir().ok_or(io::Error::other("there is no home folder; set XDG_CACHE_HOME"))?;
    let folder = cache.join("perfhound").join(name);
    fs::create_dir_all(&folder).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot make the cache `{}`: {error}", folder.display()),
        )
    })?;
    Ok(folder)
}

/// Where Hugging Face's libraries keep models on this machine.
pub fn hub_cache() -> io::Result<PathBuf> {
    let home = env::var_os("HF_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("huggingface")));
    let folder =
        env::var_os("HF_HUB_CACHE").map(PathBuf::from).or(home.map(|home| home.join("hub")));
    let folder = folder.ok_or(io::Error::other("there is no home folder; set HF_HOME"))?;
    fs::create_dir_all(&folder)?;
    std::path::absolute(folder)
}

pub fn has_rocm_gpu() -> bool {
    Path::new("/dev/kfd").exists()
}

/// Every desktop with an AMD card has the device; ROCm's libraries are installed apart.
pub fn has_rocm() -> bool {
    has_rocm_gpu() && (Path::new("/opt/rocm").exists() || find_program("rocminfo").is_some())
}

/// Whether there is a GPU that Vulkan might use.
pub fn has_graphics() -> bool {
    Path::new("/dev/dri/renderD128").exists()
}

/// A port that stays free while an engine takes minutes to load: below those that the kernel hands
/// out, and reserved against other runs of perfhound for as long as its UDP twin is held.
pub fn free_port() -> io::Result<(u16, UdpSocket)> {
    let reserve = |port| {
        let twin = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok().map(|_| (port, twin))
    };
    let mut tries = (0..100).map(|_| fastrand::u16(10_000..29_000));
    tries.find_map(reserve).ok_or(io::Error::other("there is no free port on 127.0.0.1"))
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// Such as `8x-amd-instinct-mi355x`, or `amd-epyc-2-cores` where there is no AMD GPU.
pub fn testbed() -> String {
    let inventory = gpu::inventory();
    slug(&match &inventory.name {
        Some(name) => format!("{}x {name}", inventory.count),
        None => {
            let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
            let model = info.lines().find_map(|line| line.strip_prefix("model name"));
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            format!("{} {cores} cores", model.unwrap_or(env::consts::ARCH))
        }
    })
}

pub fn facts() -> Facts {
    let inventory = gpu::inventory();
    let name = fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let known = [
        (fact::HOST, name.map(|name| name.trim().to_owned())),
        (fact::GPU, inventory.name.clone()),
        (fact::ROCM, inventory.rocm.clone()),
    ];
    known.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// Lower-case words joined by dashes, short and safe as a file name.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.100}", words.map(str::to_ascii_lowercase).join("-"))
}
