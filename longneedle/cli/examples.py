"""The example that ends each command's help."""

_SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_EVAL = f"longneedle eval ruler niah_single_2_1k --samples 5 --model {_SMALL_MODEL} --out smol"
_SERVER = "--api-url http://localhost:8000/v1"

EXAMPLES = {
    "longneedle": _EVAL,
    "longneedle list": "longneedle list ruler",
    "longneedle show": "longneedle show ruler niah_single_2_4k",
    "longneedle wording": "longneedle wording ruler > mine.toml",
    "longneedle build": "longneedle build ruler 'niah_single_*_4k' --samples 20 --out org/ruler",
    "longneedle verify": "longneedle verify org/ruler",
    "longneedle audit": "longneedle audit org/ruler niah_single_2_4k --limit 5",
    "longneedle rebuild": "longneedle rebuild org/ruler --out copy",
    "longneedle eval": _EVAL,
    "longneedle run": f"longneedle run org/ruler '*' --model MODEL {_SERVER} --out runs/a",
    "longneedle probe": f"longneedle probe ruler --model MODEL {_SERVER} --dry-run",
    "longneedle score": "longneedle score org/ruler '*' runs/a",
    "longneedle report": "longneedle report runs/a --out report.html",
    "longneedle export": "longneedle export org/ruler '*_4k' --format lm-eval --out tasks",
    "longneedle push": "longneedle push org/ruler ORG/ruler --version 1.0.0 --dry-run",
    "longneedle metrics": "longneedle metrics install",
    "longneedle metrics install": "longneedle metrics install",
    "longneedle metrics push": "longneedle metrics push ORG",
}
