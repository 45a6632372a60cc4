//! The environment variables that name a folder.

use std::env;
use std::path::{Path, PathBuf};

/// What such a variable asks for.
#[derive(Debug, PartialEq)]
pub(crate) enum FolderSetting {
    Unset,
    Off,
    On,
    At(PathBuf),
}

impl FolderSetting {
    /// Reads the variable `name`. The usual words for off and on name no folder, in any case.
    pub(crate) fn read(name: &str) -> Self {
        Self::parse(env::var_os(name).unwrap_or_default().as_ref())
    }

    fn parse(value: &Path) -> Self {
        match value.to_string_lossy().trim().to_lowercase().as_str() {
            "" => Self::Unset,
            "off" | "0" | "false" | "no" | "none" | "disabled" => Self::Off,
            "on" | "1" | "true" | "yes" | "enabled" => Self::On,
            // Only a shell expands the tilde, and a Dockerfile or a service's file is none.
            _ => Self::At(match (value.strip_prefix("~"), env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => value.to_owned(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::FolderSetting::{self, At, Off, On, Unset};

    #[test]
    fn switches_name_no_folder() {
        let home = std::env::home_dir().unwrap();
        for (value, setting) in [
            (" ", Unset),
            ("OFF", Off),
            ("0", Off),
            ("False\r", Off),
            ("1", On),
            ("./off", At("./off".into())),
            ("~/Cache", At(home.join("Cache"))),
        ] {
            assert_eq!(FolderSetting::parse(value.as_ref()), setting);
        }
    }
}
