// Usage: client LIBRARY MODEL SHAPE INPUT OUTPUT
package main

import (
	"encoding/binary"
	"log"
	"os"
	"strconv"
	"strings"

	ort "github.com/yalue/onnxruntime_go"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	library, model, inputFile, outputFile := os.Args[1], os.Args[2], os.Args[4], os.Args[5]
	var shape ort.Shape
	for _, size := range strings.Split(os.Args[3], ",") {
		shape = append(shape, must(strconv.ParseInt(size, 10, 64)))
	}

	ort.SetSharedLibraryPath(library)
	check(ort.InitializeEnvironment())
	defer ort.DestroyEnvironment()

	inputs, outputs, err := ort.GetInputOutputInfo(model)
	check(err)
	session := must(ort.NewDynamicAdvancedSession(
		model, []string{inputs[0].Name}, []string{outputs[0].Name}, nil))
	defer session.Destroy()

	input := must(ort.NewEmptyTensor[float32](shape))
	defer input.Destroy()
	check(binary.Read(must(os.Open(inputFile)), binary.LittleEndian, input.GetData()))

	results := []ort.Value{nil}
	check(session.Run([]ort.Value{input}, results))
	defer results[0].Destroy()

	numbers := results[0].(*ort.Tensor[float32]).GetData()
	check(binary.Write(must(os.Create(outputFile)), binary.LittleEndian, numbers))
	must(os.Stdout.Write(must(os.ReadFile("/proc/self/maps"))))
}
