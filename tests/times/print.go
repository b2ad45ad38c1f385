package main

import (
	"fmt"
	"time"
)

func main() {
	const exact, whole = "instant 1803936615250001\t", "instant 1803936615000000\t"
	for _, name := range []string{"UTC", "Europe/Paris", "Asia/Kathmandu", "Pacific/Guam"} {
		zone, _ := time.LoadLocation(name)
		at := time.Unix(1803936615, 250000001).In(zone)
		fmt.Println(exact + at.String())
		fmt.Println(exact + at.Format(time.RFC3339Nano))
		for _, layout := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate} {
			fmt.Println(whole + at.Format(layout))
		}
		expected := "*is an abbreviation*\t"
		if name == "UTC" || name == "Asia/Kathmandu" {
			expected = whole
		}
		fmt.Println(expected + at.Format(time.RFC1123))
		fmt.Println(expected + at.Format(time.UnixDate))
		fmt.Println("*needs four digits\t" + at.Format(time.RFC822Z))
	}
	now := time.Now()
	fmt.Printf("instant %d\t%v\n", (now.UnixNano()+999)/1000, now)
	fmt.Printf("*write @1803936615000000us\t%d\n", time.Unix(1803936615, 0).UnixNano())
	for _, delay := range []time.Duration{0, 100, 1500, 2500000, 90 * time.Minute, 49*time.Hour + 1} {
		fmt.Printf("delay %d\t%v\n", int64(delay+999)/1000, delay)
	}
	fmt.Printf("*negative*\t%v\n", -5*time.Second)
}
