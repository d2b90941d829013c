// The banner that says what is wrong, and the remedy that it may offer.
import { $, write } from "./parts.js";

const flashMs = 4000;
let lasting = "", brief = "", dismissed = "", fading;

const show = () => write($("notice"), lasting || brief);

// notice stays until the next. A remedy is the label of a button and what that does. A notice that is optional
// can be dismissed, since it covers a game that goes on.
export function notice(text, remedy, optional = false) {
  if (text === dismissed) [text, remedy, optional] = ["", null, false];
  else dismissed = "";
  lasting = text;
  $("dismiss").hidden = !optional;
  $("remedy").hidden = !remedy;
  if (remedy) {
    write($("remedy"), remedy.label);
    $("remedy").onclick = remedy.act;
  }
  show();
}

// flash is shown for a moment, unless there is a notice.
export function flash(text) {
  brief = text;
  clearTimeout(fading);
  if (text) fading = setTimeout(flash, flashMs, "");
  show();
}

$("dismiss").onclick = () => {
  dismissed = lasting;
  notice(lasting);
};
