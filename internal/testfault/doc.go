// Package testfault runs a command under ptrace and injects a fault into one of its file system calls. It
// traces only the child that it starts and that child's descendants. It is empty except on linux/amd64.
package testfault
