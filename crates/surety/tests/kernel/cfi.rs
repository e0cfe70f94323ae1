//! What a kernel with `cfi` refuses: machines on which it would be less safe, and unsound modules.

use crate::{Folder, sh};

#[test]
#[ignore = "boots guests"]
fn a_defence_is_lost_only_by_name() {
    for (machine, loss) in [
        ("--cpu-model max,vendor=GenuineIntel", "pti"),
        ("--iommu=amd-iommu", "amd-iommu"),
        ("--iommu=intel-iommu,dma-translation=off", "intel-iommu"),
    ] {
        let boot = |names: &str| {
            sh(&format!(
                "run {machine} --append surety_cfi.accept_loss={names} -- echo started"
            ))
        };
        let advice = format!("add {loss} to surety_cfi.accept_loss=");
        boot(&format!("ibt,{loss}s,all")).shows(125, &["refusing to start", &advice]);
        boot(&format!("ibt,{loss}")).shows(0, &["started"]);
    }
}

#[test]
#[ignore = "boots a guest"]
fn it_starts_from_uefi() {
    let check = "sh -ec 'ls /sys/firmware/efi/systab; surety kernel audit --with cfi'";
    sh(&format!(
        "run --firmware /usr/share/ovmf/OVMF.fd -- {check}"
    ))
    .shows(0, &["Passed: cfi."]);
}

const UNMASKED: &str = r#"
    #include <linux/module.h>
    MODULE_LICENSE("GPL");
    void poke(long *place);
    void poke(long *place) { asm volatile("movq $0, (%0)" : : "r" (place) : "memory"); }
"#;

#[test]
#[ignore = "builds a module"]
fn the_lab_builds_no_module_that_fails_the_audit() {
    let folder = Folder::with(&[
        ("zz/tests/modules/poke.c", UNMASKED),
        ("zz/tests/load.sh", "insmod poke.ko"),
    ]);
    (folder.sh("suite --with ./zz zz/")).shows(2, &["poke.ko", "unmasked-store poke+"]);
}

#[test]
#[ignore = "builds a module"]
fn nor_does_make() {
    let folder = Folder::with(&[("poke.c", UNMASKED), ("Kbuild", "obj-m += poke.o\n")]);
    let script = r#"
        name=$(basename "$(dirname "$(lab build $SURETY_TEST_KERNEL)")")
        for tree in "${XDG_CACHE_HOME:-$HOME/.cache}"/surety/kernel/trees/*/"${name%-*}"; do :; done
        make -C "$tree/build" LLVM=-22 SURETY="$SURETY" M="$PWD" modules
        [ ! -e poke.ko ]
    "#;
    folder.sh(script).shows(0, &["unmasked-store poke+"]);
}
