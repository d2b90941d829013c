package browser

import (
	"errors"
	"fmt"
	"syscall/js"
)

var global = js.Global()

// try turns a JavaScript exception, which syscall/js makes a panic, into an error.
func try(call func()) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case js.Error:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	call()
	return nil
}

// await calls a method that returns a promise, and waits for that. It must not be called from an event's handler.
func await(object js.Value, method string, args ...any) error {
	settled := make(chan error, 1)
	resolve := js.FuncOf(func(js.Value, []js.Value) any {
		settled <- nil
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		settled <- errors.New(global.Call("String", args[0]).String())
		return nil
	})
	defer reject.Release()
	err := try(func() { object.Call(method, args...).Call("then", resolve, reject) })
	if err == nil {
		err = <-settled
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// listeners is some handlers of events, which are removed together.
type listeners []func()

func (ls *listeners) add(target js.Value, event string, handle func(event js.Value)) {
	f := js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	target.Call("addEventListener", event, f)
	*ls = append(*ls, func() {
		target.Call("removeEventListener", event, f)
		f.Release()
	})
}

func (ls *listeners) remove() {
	for _, remove := range *ls {
		remove()
	}
	*ls = nil
}
