# shellcheck shell=bash
# The dashboard's test drives a headless Chromium through ChromeDriver.
command -v chromedriver > /dev/null || apt_install chromium chromium-driver
