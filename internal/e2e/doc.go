// Package e2e tests the built commands as users run them. Its tests run in the module's root directory.
package e2e
