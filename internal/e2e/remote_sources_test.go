package e2e

import "testing"

func TestRemoteGlobExcludesTheTarget(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeFile("out/a.csv", "id,v\n1,a\n")
		s.assertOutput(`for i in 1 2; do ffsrc "$U/out/*" -o $U/out/./all.csv --done-marker .done; done; ffsrc $U/out/all.csv`, "id,v\n1,a\n")
	})
}

func TestRemoteInPlaceUpdateDetectsAnotherWriter(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeFile("a.csv", "id,v\n2,b\n1,a\n")
		s.assertOutput(`ffsort -k id $U/a.csv -o $U/a.csv; ffsrc $U/a.csv`, "id,v\n1,a\n2,b\n")
		// ffsort opens the FIFO after it has read a.csv.
		s.assertOutput(`mkfifo more; printf 'id,v\n3,c\n' >b.csv
			(exec 3>more; ffdst $U/a.csv b.csv; cat b.csv >&3) & ffsort -k id $U/a.csv more -o $U/a.csv 2>&1 |
			grep -c 'another process changed it'`, "1\n")
		s.assertOutput(`ffsrc $U/a.csv`, "id,v\n3,c\n")
	})
}
