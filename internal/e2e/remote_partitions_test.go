package e2e

import "testing"

func TestStaleRemotePartitionsAreRemoved(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeFile("all.csv", fourOrders)
		s.assertOutput(`ffpart -n 3 --to "$U/n/{}.tsv" --done-marker .done $D/all.csv
			ffpart -n 1 --to "$U/n/{}.tsv" --done-marker .done $D/all.csv; ls $D/n; head -n 1 $D/n/1.tsv`, "1.tsv\n1.tsv.done\nid\titem\n")
		s.assertOutput(`ffpart --by value -k item --to "$U/v/{}.csv" $D/all.csv
			head -n 2 $D/all.csv | ffpart --by value -k item --remove-stale --to "$U/v/{}.csv"; ls $D/v`, "a.csv\n")
	})
}
