//! GPU facts and the busy check, against stand-ins for `amd-smi` and `rocm-smi`.

use super::*;

/// In ROCm 7's form. GPU 1, which is HIP's 0, uses as many MiB as the file `used` says; `next`
/// takes its place after the following look.
fn amd_smi(sandbox: &Sandbox, used: u32) {
    sandbox.write("used", used.to_string());
    let body = r#"cd SANDBOX/
gpu() { echo "{\"gpu\": $1, \"asic\": {\"market_name\": \"AMD Instinct MI355X\"}, \"usage\": \"N/A\",
  \"mem_usage\": {\"total_vram\": {\"value\": 294896, \"unit\": \"MB\"}, \"used_vram\": {\"value\": $2, \"unit\": \"MB\"}}}"; }
if [ "$1" = version ]; then echo '[{"rocm_version": "7.2.0"}]'; exit; fi
if [ "$1" = list ]; then echo '[{"gpu": 0, "node_id": 3}, {"gpu": 1, "node_id": 2}]'; exit; fi
echo "{\"gpu_data\": [$(gpu 0 283), $(gpu 1 "$(cat used)")]}"
if [ -f next ]; then mv next used; fi"#;
    script(sandbox, "amd-smi", body);
}

fn rocm_smi(sandbox: &Sandbox, active_pct: u32) {
    script(sandbox, "amd-smi", "exit 1");
    let card = format!(
        r#""Card Series": "Radeon RX 6700", "GPU use (%)": "{active_pct}",
        "VRAM Total Memory (B)": "12868124672", "VRAM Total Used Memory (B)": "1572745216""#
    );
    script(
        sandbox,
        "rocm-smi",
        &format!(r#"echo WARNING: low power; echo '{{"card0": {{{card}}}, "system": {{}}}}'"#),
    );
}

#[test]
fn the_hardware_names_the_testbed_and_is_recorded() {
    let sandbox = scripted("", "");
    amd_smi(&sandbox, 283);
    run(&sandbox).exits(0).says("2x-amd-instinct-mi355x");
    assert_has(&contents(&sandbox, "baselines"), r#""rocm":"7.2.0""#);
}

#[test]
fn busy_gpus_are_not_measured_on_unless_the_suite_says_so() {
    let sandbox = scripted("", "env: {HIP_VISIBLE_DEVICES: 0}");
    amd_smi(&sandbox, 204_800);
    run(&sandbox).exits(3).says("already busy (GPU 1 has 200.0 GiB in use)");
    assert!(events(&sandbox, "start").is_empty());
    for keys in [
        "env: {HIP_VISIBLE_DEVICES: 1}",
        "env: {ROCR_VISIBLE_DEVICES: '1,0', HIP_VISIBLE_DEVICES: 0}",
        "shared_gpu: true",
    ] {
        let sandbox = scripted("", keys);
        amd_smi(&sandbox, 204_800);
        run(&sandbox).exits(0);
    }
}

#[test]
fn a_desktops_memory_is_not_business_but_its_work_is() {
    let sandbox = scripted("", "");
    rocm_smi(&sandbox, 3);
    run(&sandbox).exits(0).says("1x-radeon-rx-6700");
    rocm_smi(&sandbox, 97);
    run(&sandbox).exits(3).says("GPU 0 is 97% active");
}

#[test]
fn a_run_ends_only_once_the_memory_is_back() {
    let sandbox = with_engine("kind: custom, command: 'server {port}'", "");
    amd_smi(&sandbox, 283);
    script(&sandbox, "server", r#"echo 204800 > used; exec SCRIPTED --port "$1""#);
    let mut child = spawn(&mut run_command(&sandbox));
    wait_until("the engine has started", || sandbox.read("used").trim() == "204800");
    for used in ["100000", "50000", "290"] {
        assert!(child.try_wait().unwrap().is_none());
        fs::rename(sandbox.write("soon", used), sandbox.path("next")).unwrap();
        wait_until("the memory is looked at again", || !sandbox.path("next").exists());
    }
    Finished::from(child.wait_with_output().unwrap()).exits(0);
}
