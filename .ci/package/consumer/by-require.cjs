require("./program.cjs")(require("spillway"));
