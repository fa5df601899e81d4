//! The files that hold credentials by convention. No agent's tool returns them, and no copy holds them.

use std::path::Path;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

const NAMES: &str = ".env .env.* .env-* .env_* *.env .envrc .flaskenv .dev.vars .dev.vars.* .netrc _netrc .npmrc .pypirc \
    .yarnrc.yml .pgpass .my.cnf .htpasswd .git-credentials .dockercfg .vault-token .s3cfg .boto credentials \
    credentials.{json,toml,yml,yaml} secrets.{json,toml,yml,yaml} .secrets id_{rsa,dsa,ecdsa,ed25519} \
    id_{ecdsa,ed25519}_sk *.{pem,key,p12,pfx,jks,keystore,ppk,tfstate,tfvars} *.tfstate.backup";
/// Templates, which are there to be read, and code such as `.env.d.ts`.
const HARMLESS: &str = "*.{example,sample,template,dist,defaults} {example,sample,template}.env \
    .env*.{ts,mts,cts,js,mjs,cjs,py}";
/// All that is in these folders. A repository's `config` may hold a token in a remote's address.
const FOLDERS: [&str; 7] = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".secrets", ".git"];

pub fn is_secret(path: &Path) -> bool {
    static SETS: LazyLock<[GlobSet; 2]> = LazyLock::new(|| [NAMES, HARMLESS].map(set_of));
    let [secret, harmless] = &*SETS;
    let is_named = |name: &std::ffi::OsStr| secret.is_match(name) && !harmless.is_match(name);
    path.file_name().is_some_and(is_named) || path.parent().into_iter().flatten().any(is_secret_folder)
}

fn is_secret_folder(name: &std::ffi::OsStr) -> bool {
    FOLDERS.iter().any(|folder| name == *folder)
}

fn set_of(globs: &str) -> GlobSet {
    let compiled = |glob| GlobBuilder::new(glob).case_insensitive(true).build().expect("a test compiles them");
    GlobSet::new(globs.split_whitespace().map(compiled)).expect("a test compiles them")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_secret_and_their_templates_are_not() {
        for path in
            [".env", "a/.env.local", "a/prod.env", ".ENV", "tls/server.key", "/home/a/.ssh/config", ".git/config"]
        {
            assert!(is_secret(Path::new(path)), "{path}");
        }
        for path in [".env.example", "src/env.ts", ".env/lib/site.py", "keys.py", "credentials.py", ".gitignore"] {
            assert!(!is_secret(Path::new(path)), "{path}");
        }
    }
}
