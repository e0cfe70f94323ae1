//! Signatures for Secure Boot: the user's on the image, and a key of one build's on its modules.

use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

use miette::{Context, IntoDiagnostic, Result, ensure};
use tempfile::NamedTempFile;

use crate::Tool;
use crate::build::kbuild::Kbuild;
use crate::config::Config;
use crate::files::{self, At};
use crate::tool::{DPKG_DEB, OPENSSL};

const SBSIGN: Tool = Tool::new("sbsign", "sbsigntool");
const MD5SUM: Tool = Tool::new("md5sum", "coreutils");

/// Where make generates the modules' key, unless the config names another.
pub const MODULE_KEY: &str = "certs/signing_key.pem";

/// A private key, and the certificate that firmware or shim knows it by.
pub struct Signer {
    key: PathBuf,
    /// In PEM, which is all that sbsign reads.
    certificate: NamedTempFile,
}

impl Signer {
    /// Checks that the two belong together. The certificate may be in PEM or DER.
    pub fn open(key: &Path, certificate: &Path) -> Result<Signer> {
        Tool::require(&[SBSIGN, OPENSSL])?;
        let read = |path: &Path, what, arguments: &[&str]| {
            files::read(path)?;
            (OPENSSL.run(|it| it.args(arguments).arg("-in").arg(path)))
                .wrap_err_with(|| format!("{} is no {what}", path.display()))
        };
        let pem = read(certificate, "certificate", &["x509"])?;
        let certified = read(certificate, "certificate", &["x509", "-noout", "-pubkey"])?;
        let public = read(key, "private key for RSA", &["rsa", "-pubout"])?;
        ensure!(
            public == certified,
            "{} is not the certificate of {}",
            certificate.display(),
            key.display()
        );
        let signer = Signer {
            key: path::absolute(key).at(key)?,
            certificate: NamedTempFile::new().into_diagnostic()?,
        };
        files::write(signer.certificate.path(), pem)?;
        Ok(signer)
    }

    /// Writes a copy of the image's package in which the image is signed.
    pub(super) fn sign(&self, package: &Path, release: &str, signed: &Path) -> Result<()> {
        let draft = tempfile::tempdir_in(package.parent().unwrap_or(package)).at(package)?;
        let root = draft.path().join("root");
        DPKG_DEB.run(|it| it.arg("--raw-extract").arg(package).arg(&root))?;
        let image = format!("boot/vmlinuz-{release}");
        let sum = || MD5SUM.run(|it| it.arg(&image).current_dir(&root));
        let unsigned = sum()?;
        SBSIGN.run(|it| {
            (it.arg("--key").arg(&self.key))
                .arg("--cert")
                .arg(self.certificate.path())
                .args(["--output", &image, &image])
                .current_dir(&root)
        })?;
        let sums = root.join("DEBIAN/md5sums");
        files::write(&sums, files::read_text(&sums)?.replace(&unsigned, &sum()?))?;
        let build = ["--root-owner-group", "--build"];
        DPKG_DEB.run(|it| it.args(build).arg(&root).arg(signed))?;
        Ok(())
    }
}

/// Under Secure Boot, firmware starts the image, and lockdown loads only signed modules.
pub fn require_support(config: &Config) -> Result<()> {
    let for_modules = config.has("MODULE_SIG").then_some("MODULE_SIG_ALL");
    for option in ["EFI_STUB"].into_iter().chain(for_modules) {
        ensure!(
            config.has(option),
            "a kernel for Secure Boot needs CONFIG_{option}, which this config lacks"
        );
    }
    Ok(())
}

/// Whoever found it could load code into the finished kernel.
pub fn discard_module_key(kbuild: &Kbuild) -> Result<()> {
    let key = kbuild.object(MODULE_KEY);
    match fs::remove_file(&key) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.at(&key),
    }
}
