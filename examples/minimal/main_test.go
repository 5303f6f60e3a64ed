package main

func Example() {
	main()
	// Output: Provisioning c3.small.x86 reserved 7a1c
}
